"""A worker in a thread of the test's own process."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from shoal.kafka.worker import Worker
from tests.broker.topics import wait_until


@contextmanager
def running(settings):
    worker = Worker(settings)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(worker.run)
        try:
            wait_until(lambda: run.done() or worker.health.not_ready is None, "the worker", 240)
            yield worker
        finally:
            worker.stop()
            run.result()
