"""What `run` and `merge` share: logs, the HTTP endpoints, and an exit in place of a hang."""

import faulthandler
import gc
import logging
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait

from shoal.config import Settings
from shoal.kafka.merge import Merge
from shoal.kafka.worker import Worker
from shoal.monitoring.health import serve
from shoal.monitoring.logs import log_to_stderr

log = logging.getLogger(__name__)

_STOP_WITHIN = 8.0
_FROZEN_AFTER = 5.0


def run_service(kind: type[Worker | Merge], settings: Settings) -> None:
    log_to_stderr()
    worker = kind(settings)
    # Records hold no cycles, but by default each batch would trigger several collections.
    gc.set_threshold(200_000)

    signals: list[float] = []

    def on_signal(*_: object) -> None:
        signals.append(time.monotonic())
        worker.stop()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    with serve(settings.http, worker.metrics.registry, worker.health) as port:
        log.info("Metrics are on http://%s:%d/metrics", settings.http.host, port)
        # In a thread of its own, a call that waits for a dead broker cannot hold up the stop.
        running = ThreadPoolExecutor(1, "worker").submit(worker.run)
        looked_at = time.monotonic()
        while not wait([running], 0.2).done:
            trouble = worker.health.not_alive
            if time.monotonic() > looked_at + _FROZEN_AFTER:  # The whole process stood still.
                worker.health.excuse_silence()
            elif trouble:
                log.error("Exiting, since %s; the next worker redoes the work", trouble)
                faulthandler.dump_traceback()
                os._exit(1)
            looked_at = time.monotonic()
            if signals and time.monotonic() > signals[0] + _STOP_WITHIN:
                log.warning("Stopping without a last commit; the next worker redoes the work")
                os._exit(1)
        running.result()
    log.info("Stopped")
