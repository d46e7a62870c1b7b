"""A stand-in for the Schema Registry: the part of its REST API that the official clients call."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


class StandInRegistry(ThreadingHTTPServer):
    """Set `failure` to a status and a body, and every request gets that answer.

    Like Karapace, it gives no descriptors, and denies that the ids in `forbidden` exist.
    Like Confluent's, it looks for an id under the subject, if the request names one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = []
        self.subjects = {}
        self.failure = None
        self.forbidden = set()
        self.contexts = {}  # by subject and id, schemas that the id alone does not find

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, path, query, body):
        if "format" in query:
            return 500, {"error_code": 500, "message": "Internal server error"}
        if match := re.fullmatch(r"/schemas/ids/(\d+)", path):
            if found := self._by_id(int(match[1]), query.get("subject")):
                return 200, found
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

    def _by_id(self, number, subject):
        if (subject, number) in self.contexts:
            return self.contexts[subject, number]
        if number in self.forbidden or not 1 <= number <= len(self.schemas):
            return None
        found = self.schemas[number - 1]
        return found if subject is None or found in self.subjects.get(subject, []) else None


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        url = urlsplit(self.path)
        request = url.path, dict(parse_qsl(url.query)), body
        status, answer = self.server.failure or self.server.answer(*request)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass
