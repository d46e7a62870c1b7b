"""Serves the page at `/`, and at `/state` what it draws."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import msgspec

from shoal.serving import serving
from shoal.view.live_state import live_state
from shoal.view.page import render_page
from shoal.view.store import SnapshotStore


@contextmanager
def serve_view(store: SnapshotStore, title: str, host: str, port: int) -> Iterator[str]:
    """Answer from a thread, and yield the page's address."""
    page = render_page(title, None)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            # This stops DNS rebinding, by which another site could read the example records.
            if _is_loopback(host) and not _is_loopback(_hostname(self.headers.get("Host", ""))):
                self.send_error(HTTPStatus.FORBIDDEN, "Open the view as localhost or 127.0.0.1")
            elif path == "/":
                self.answer("text/html; charset=utf-8", page)
            elif path == "/state":
                state = live_state(store, title, dict(parse_qsl(query, keep_blank_values=True)))
                self.answer("application/json", msgspec.json.encode(state))
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def answer(self, content_type: str, body: bytes) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            with suppress(ConnectionError):  # The reader may have closed the tab.
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Log nothing, because each open page sends a request every second."""

    with serving(Handler, host, port, what="the view", option="--port N") as bound:
        yield f"http://[{host}]:{bound}" if ":" in host else f"http://{host}:{bound}"


def _hostname(host_header: str) -> str:
    try:
        return urlsplit(f"//{host_header}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
