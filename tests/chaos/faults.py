"""The harm that can be done to a deployment. Each fault leaves the same number of workers."""

import signal
import time

from tests.rig.traps import COMMIT_STEPS, RESTORE_STEPS

RECOVERY_SECONDS = 60


class Faults:
    """`feed` sends a little more input, so that there is work in flight when a fault strikes."""

    def __init__(self, deployment, workers, random, feed):
        self.workers = [deployment.start() for _ in range(workers)]
        self._deployment = deployment
        self._random = random
        self._feed = feed

    def inject(self, fault=None):
        """That fault, or a random one. Returns what was done."""
        for worker in self.workers:
            assert worker.running, f"a worker stopped by itself:\n{worker.output}"
        weights = {
            self.kill: 4,
            self.kill_at_a_step: 6,
            self.kill_all: 1,
            self.terminate: 3,
            self.freeze: 3,
            self.freeze_at_a_step: 4,
            self.restart_coordinator: 1,
            self.roll_brokers: 0.5,
            self.kill_broker: 1,
            self.freeze_broker: 1,
        }
        fault = fault or self._random.choices(list(weights), list(weights.values()))[0]
        self._random.shuffle(self.workers)
        self._feed()
        return " ".join(filter(None, [fault.__name__.replace("_", " "), fault()]))

    def kill(self):
        self.workers[0].kill()
        self.workers[0] = self._deployment.start()

    def kill_all(self):
        for worker in self.workers:
            worker.kill()
        self.workers = [self._deployment.start() for _ in self.workers]

    def terminate(self):
        self.workers[0].signal(signal.SIGTERM)
        self.workers[0].wait(10)
        self.workers[0] = self._deployment.start()

    def freeze(self):
        self.workers[0].signal(signal.SIGSTOP)
        self._feed_for_a_while()
        self.workers[0].signal(signal.SIGCONT)

    def kill_at_a_step(self):
        step = self._trigger_trap(signal.SIGKILL)
        self.kill()
        return step

    def freeze_at_a_step(self):
        step = self._trigger_trap(signal.SIGSTOP)
        self._feed_for_a_while()
        self.workers[0].signal(signal.SIGCONT)
        return step

    def restart_coordinator(self):
        """The workers go on while it is away. That is when the client can wait for ever."""
        broker = self._broker()
        self._deployment.stop_under_load(broker)
        self._deployment.catch_up(RECOVERY_SECONDS)
        broker.start()

    def roll_brokers(self):
        for broker in self._deployment.broker.brokers:
            self._broker()
            self._deployment.stop_under_load(broker)
            broker.start()

    def kill_broker(self):
        broker = self._broker(anyone=True)
        broker.kill()
        self._feed_for_a_while()
        broker.start()

    def freeze_broker(self):
        process = self._broker(anyone=True).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(self._random.uniform(1, 3))
        process.send_signal(signal.SIGCONT)

    def _broker(self, *, anyone=False):
        """The group's coordinator, unless `anyone` will do, once the cluster can do without it."""
        for worker in self.workers:  # One that is still starting would rightly exit in an outage.
            worker.wait_for_line("Reading")
        cluster = self._deployment.broker
        cluster.wait_until_in_sync()
        self._feed()
        if anyone:
            return self._random.choice(cluster.brokers)
        return cluster.coordinator(self._deployment.settings.group)

    def _trigger_trap(self, number):
        step = self._random.choice(COMMIT_STEPS + RESTORE_STEPS)
        self.workers[0].signal(signal.SIGTERM)
        self.workers[0].wait(10)
        worker = self.workers[0] = self._deployment.start_with_trap(step, number, armed=True)
        deadline = time.monotonic() + 120
        while worker.trap.armed.exists():
            assert time.monotonic() < deadline, f"never came to {step}:\n{worker.output}"
            self._feed()
            time.sleep(0.3)
        return f"({step})"

    def _feed_for_a_while(self):
        """Sometimes shorter than a session, sometimes longer than a transaction."""
        for _ in range(self._random.randint(1, 8)):
            self._feed()
            time.sleep(0.6)
