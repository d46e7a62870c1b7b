"""The worker's pulse, and the HTTP server for /metrics, /healthz and /readyz."""

import math
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler, disable_created_metrics

from shoal.config.settings import HttpSettings
from shoal.errors import ShoalError


class Health:
    """Alive means that the loop turns, busy or idle. An outage of Kafka only ends readiness."""

    def __init__(self, stuck_after: float) -> None:
        self.stuck_after = stuck_after
        self.not_ready: str | None = "starting"
        self.beat()

    def beat(self) -> None:
        self._last_beat = time.monotonic()

    @contextmanager
    def excused(self) -> Iterator[None]:
        """For work that always ends, however long it takes, such as compiling."""
        self._last_beat = math.inf
        yield
        self.beat()

    @property
    def not_alive(self) -> str | None:
        silence = time.monotonic() - self._last_beat
        return (
            f"the loop has been stuck for {silence:.0f} s" if silence > self.stuck_after else None
        )


@contextmanager
def serve(http: HttpSettings, metrics: CollectorRegistry, health: Health) -> Iterator[int]:
    """Answer from a thread, and yield the port."""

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
                    self.report(health.not_alive or health.not_ready)
                case _:
                    self.send_error(HTTPStatus.NOT_FOUND, "Try /metrics, /healthz or /readyz")

        def report(self, trouble: str | None) -> None:
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{trouble or 'ok'}\n".encode())

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in http.host else socket.AF_INET

    disable_created_metrics()  # type: ignore[no-untyped-call]
    try:
        server = Server((http.host, http.port), Handler)
    except OSError as error:
        raise ShoalError(
            f"cannot serve metrics on {http.host}:{http.port}: {error.strerror}. "
            "Choose another with --set http.port=N (0 takes any free port)"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.2], name="http", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
