"""A loopback receiver of batches that can be made to fail."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import TypeAdapter

from meterline.events import Event

EVENT = TypeAdapter(Event)


class Sink:
    """`answer` maps a batch's lines to a status. Only lines answered with 200 are kept."""

    def __init__(self):
        self.lines = []
        self.requests = []
        self.answer = lambda lines: 200
        self.headers = {}
        self.rejected = 0
        self.page = None
        self.contacted = threading.Event()
        self.released = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.sink = self
        self._server.handle_error = lambda *request: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def fail_with(self, status):
        self.answer = lambda lines: status

    def hang(self):
        self.answer = lambda lines: self.released.wait(60) and 503

    def recover(self):
        self.fail_with(200)
        self.released.set()

    def events(self, kind):
        """Every line is held to the wire format on the way."""
        for line in self.lines:
            EVENT.validate_json(line)
        return [event for event in map(json.loads, self.lines) if event["type"] == kind]

    def drops(self):
        counts = {}
        for event in self.events("dropped"):
            key = event["kind"], event["reason"]
            counts[key] = counts.get(key, 0) + event["count"]
        return counts

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sink = self.server.sink
        lines = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))).splitlines()
        sink.requests.append((self.path, self.headers, lines))
        answer = sink.answer
        sink.contacted.set()
        status = answer(lines)
        if status == 200:
            sink.lines.extend(lines)
        body = json.dumps({"accepted": len(lines), "rejected": sink.rejected, "errors": []})
        body = body if status == 200 else sink.page or body
        self.send_response(status)
        for name, value in {**sink.headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *message):
        pass
