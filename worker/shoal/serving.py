"""An HTTP server in a background thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from shoal.errors import ShoalError


@contextmanager
def serving(
    handler: type[BaseHTTPRequestHandler], host: str, port: int, *, what: str, option: str
) -> Iterator[int]:
    """Yield the port. If it cannot be had, the error names `what` and the `option` to change."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = Server((host, port), handler)
    except OSError as error:
        raise ShoalError(
            f"cannot serve {what} on {host}:{port}: {error.strerror}. "
            f"Choose another with {option} (0 takes any free port)"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="http", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
