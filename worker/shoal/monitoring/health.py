"""Liveness and readiness, and the HTTP server for /metrics, /healthz and /readyz."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus

from prometheus_client import CollectorRegistry, MetricsHandler, disable_created_metrics

from shoal.config.settings import HttpSettings
from shoal.errors import ShoalError
from shoal.serving import serving

log = logging.getLogger(__name__)

_UNREADY_AFTER = 10.0


class Health:
    """A worker is alive while its loop runs, busy or idle. A Kafka outage only ends readiness."""

    def __init__(self, stuck_after: float) -> None:
        self.stuck_after = stuck_after
        self.not_ready: str | None = "starting"
        self.beat()

    def beat(self) -> None:
        self._last_beat = time.monotonic()

    def excuse_silence(self) -> None:
        """Start the deadline again, if there is one."""
        self._last_beat = max(self._last_beat, time.monotonic())

    @contextmanager
    def without_deadline(self) -> Iterator[None]:
        """Suspend the liveness check during work that is slow but always ends, like compiling."""
        self._last_beat = math.inf
        yield
        self.beat()

    @property
    def not_alive(self) -> str | None:
        return self._stuck_for(self.stuck_after)

    @property
    def unready(self) -> str | None:
        """Why the worker is not doing its job: the loop's own `not_ready`, or else its silence."""
        return self.not_alive or self.not_ready or self._stuck_for(_UNREADY_AFTER)

    def _stuck_for(self, limit: float) -> str | None:
        silence = time.monotonic() - self._last_beat
        return f"the loop has been stuck for {silence:.0f} s" if silence > limit else None


@contextmanager
def serve(http: HttpSettings, metrics: CollectorRegistry, health: Health) -> Iterator[int]:
    """Serve from a thread, and yield the port. If the default port is taken, use a free one."""

    class Handler(MetricsHandler):
        registry = metrics
        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    super().do_GET()
                case "/healthz":
                    self.report(health.not_alive)
                case "/readyz":
                    self.report(health.unready)
                case _:
                    self.send_error(HTTPStatus.NOT_FOUND, "Try /metrics, /healthz or /readyz")

        def report(self, trouble: str | None) -> None:
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{trouble or 'ok'}\n".encode())

    def listen(port: int) -> int:
        server = serving(Handler, http.host, port, what="metrics", option="--set http.port=N")
        return stack.enter_context(server)

    disable_created_metrics()  # type: ignore[no-untyped-call]
    with ExitStack() as stack:
        try:
            port = listen(http.port)
        except ShoalError:
            if "port" in http.model_fields_set:
                raise
            port = listen(0)
            log.warning("Port %d is taken, perhaps by another worker; using %d", http.port, port)
        yield port
