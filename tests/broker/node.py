"""One process of Apache Kafka."""

import socket
import subprocess
import time

# Size limits keep their defaults. Only what would make a test wait is shortened.
PROPERTIES = {
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "log.cleaner.backoff.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    "num.network.threads": 2,
    "num.io.threads": 3,
}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


class Node:
    """It is up once `port` takes connections. Its data survives a stop and a start."""

    def __init__(self, java, folder, number, port, properties):
        self.number, self.port = number, port
        self.process = None
        self._java = java
        self._fenced_at = 0
        self._log = folder / f"node-{number}.log"
        self._config = folder / f"node-{number}.properties"
        own = {"node.id": number, "log.dirs": folder / f"data-{number}"}
        lines = [f"{key}={value}\n" for key, value in (PROPERTIES | properties | own).items()]
        self._config.write_text("".join(lines))

    def format(self):
        storage = ["kafka.tools.StorageTool", "format", "-t", "c2hvYWwtdGVzdC1icm9rZQ"]
        run(*self._java, *storage, "-c", self._config)

    def start(self):
        time.sleep(max(0, self._fenced_at - time.monotonic()))
        with self._log.open("a") as log:
            command = [*self._java, "kafka.Kafka", self._config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while not self._is_listening():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{self._log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self._fenced_at = time.monotonic() + PROPERTIES["broker.session.timeout.ms"] / 1000

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
