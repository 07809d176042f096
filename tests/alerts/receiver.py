"""A stand-in for Slack, PagerDuty or a webhook's owner, on a loopback port."""

import json
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET_PATH = "/services/s3cret-path?key=s3cret-query"


@dataclass
class Received:
    path: str
    headers: Message
    data: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.data)


class Receiver:
    """Answers with each of `answers`, a status and headers, and then with 202."""

    def __init__(self):
        self.received, self.answers, self.ready = [], [], threading.Event()
        self.ready.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                data = self.rfile.read(int(self.headers["Content-Length"]))
                request = Received(self.path, self.headers, data, time.monotonic())
                receiver.received.append(request)
                receiver.ready.wait()
                status, headers = receiver.answers.pop(0) if receiver.answers else (202, {})
                self.send_response(status, self.path)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}{SECRET_PATH}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def take(self):
        """The bodies that have come since the last call."""
        taken, self.received = self.received, []
        return [each.json for each in taken]

    def close(self):
        self.ready.set()
        self._server.shutdown()
        self._server.server_close()
