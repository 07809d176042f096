"""Anthropic's API on a loopback port: sessions, threads, their events, and messages."""

import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from anthropic import Anthropic

KEY = "test-key"
PAGE = 7


class StandIn:
    def __init__(self):
        self.sessions = []
        self.replies = []
        """The status and body of each coming answer from /v1/messages."""
        self.faults = {}
        """By path, the statuses to answer with before the real answer."""
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def client(self, **options):
        return Anthropic(base_url=self.url, api_key=KEY, **options)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, path, query):
        """A status and a body. A list is sent as a stream of events."""
        if faults := self.faults.get(path):
            return error_reply(faults.pop(0))
        by_id = {session.id: session for session in self.sessions}
        match method, path.split("/")[2:]:
            case "POST", ["messages"]:
                return self.replies.pop(0)
            case "POST", ["sessions"]:
                return 200, self.sessions[0].as_created
            case "GET", ["sessions"]:
                return 200, _page([s.body for s in self.sessions if _is_listed(s, query)], query)
            case "GET", ["sessions", name]:
                return 200, by_id[name].body
            case "POST", ["sessions", _, "events"]:
                return 200, {"data": []}
            case "GET", ["sessions", name, "events"]:
                types = query.get("types[]")
                events = [e for e in by_id[name].events if not types or e["type"] in types]
                return 200, _page(events, query)
            case "GET", ["sessions", name, "events", "stream"]:
                return 200, by_id[name].events
            case "GET", ["sessions", name, "threads"]:
                return 200, _page(list(by_id[name].threads.values()), query)
            case "GET", ["sessions", name, "threads", thread, "events"]:
                return 200, _page(by_id[name].thread_events[thread], query)
        return error_reply(404)


def error_reply(status, kind="api_error", message="SECRET"):
    return status, {"type": "error", "error": {"type": kind, "message": message}}


def _is_listed(session, query):
    since = query.get("created_at[gte]")
    created = datetime.fromisoformat(session.body["created_at"])
    shown = not session.body["archived_at"] or query.get("include_archived") == ["true"]
    return shown and (not since or created >= datetime.fromisoformat(since[0]))


def _page(items, query):
    start = int(query.get("page", [0])[0])
    following = str(start + PAGE) if start + PAGE < len(items) else None
    return {"data": items[start : start + PAGE], "next_page": following}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        api, url = self.server.api, urlsplit(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api.requests.append(url.path)
        status, body = error_reply(401)
        if self.headers["Authorization"] == f"Bearer {KEY}":
            status, body = api.answer(self.command, url.path, parse_qs(url.query))
        kind, text = "application/json", json.dumps(body)
        if isinstance(body, list):
            kind = "text/event-stream"
            text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in body)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(text))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
