"""A stand-in for the Schema Registry: the part of its REST API that the official clients call."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class StandInRegistry(ThreadingHTTPServer):
    """Set `failure` to a status and a body, and every request gets that answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = []
        self.subjects = {}
        self.failure = None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, path, body):
        if match := re.fullmatch(r"/schemas/ids/(\d+)", path):
            if 1 <= int(match[1]) <= len(self.schemas):
                return 200, self.schemas[int(match[1]) - 1]
            return 404, {"error_code": 40403, "message": "Schema not found"}
        if match := re.fullmatch(r"/subjects/([^/]+)(/versions)?(?:/(\w+))?", path):
            subject = unquote(match[1])
            versions = self.subjects.setdefault(subject, [])
            if body and match[2] and body not in versions:
                versions.append(body)
                self.schemas += [] if body in self.schemas else [body]
            if not versions:
                return 404, {"error_code": 40401, "message": "Subject not found"}
            found = body or versions[-1 if match[3] == "latest" else int(match[3]) - 1]
            numbers = {"id": self.schemas.index(found) + 1, "version": versions.index(found) + 1}
            return 200, {"subject": subject, **numbers, **found}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, answer = self.server.failure or self.server.answer(urlsplit(self.path).path, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass
