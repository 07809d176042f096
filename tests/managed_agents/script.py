"""Writes the history of a session as Anthropic stores it. All free text holds the marker."""

import copy
import itertools
import uuid
from datetime import timedelta

from tests.service import T0

MARKER = "SECRET"
SONNET, HAIKU = "claude-sonnet-4-5", "claude-haiku-4-5"
CONTENT = [{"type": "text", "text": MARKER}]
TOOLS = [
    {"type": "agent_toolset_20260401", "configs": []},
    {"type": "mcp_toolset", "mcp_server_name": "github", "configs": []},
    {"type": "custom", "name": "quote_total", "description": MARKER, "input_schema": {}},
]
_RESULTS = {
    "agent.tool_use": ("agent.tool_result", "tool_use_id"),
    "agent.mcp_tool_use": ("agent.mcp_tool_result", "mcp_tool_use_id"),
    "agent.custom_tool_use": ("user.custom_tool_result", "custom_tool_use_id"),
}


def agent(name, model=SONNET):
    labels = {"type": "agent", "id": f"agent_{name}", "name": name, "version": 3}
    return labels | {"model": {"id": model}, "system": MARKER, "tools": TOOLS}


class Script:
    """An event takes a second."""

    def __init__(self, start=T0):
        self.id = f"sesn_{uuid.uuid4().hex}"
        self._times = (start + timedelta(seconds=n, microseconds=1500) for n in itertools.count())
        self.events, self.threads, self.thread_events = [], {}, {}
        self.usage = {
            "input_tokens": 0,
            "output_tokens": 0,
            "cache_read_input_tokens": 0,
            "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0},
            "server_tool_use": {"web_search_requests": 0},
            "active_seconds": 0,
        }
        self.body = {
            "type": "session",
            "id": self.id,
            "agent": agent("lead"),
            "title": MARKER,
            "metadata": {"key": MARKER},
            "status": "idle",
            "created_at": start.isoformat(),
            "updated_at": start.isoformat(),
            "archived_at": None,
            "usage": self.usage,
        }
        self.as_created = self.retrieved()
        self._primary = None
        self._primary = self.thread(agent("lead"))["id"]

    def retrieved(self):
        return copy.deepcopy(self.body)

    def thread(self, runner):
        thread = {"id": f"sthr_{uuid.uuid4().hex}", "parent_thread_id": self._primary}
        self.threads[thread["id"]] = thread = thread | {"agent": runner, "session_id": self.id}
        self.thread_events[thread["id"]] = [] if self._primary else self.events
        if self._primary:
            self.add("session.thread_status_running", session_thread_id=thread["id"])
        return thread

    def add(self, kind, thread=None, **fields):
        at = self.body["updated_at"] = next(self._times).isoformat()
        event = {"id": f"sevt_{uuid.uuid4().hex}", "type": kind, "processed_at": at} | fields
        self.thread_events[thread["id"] if thread else self._primary].append(event)
        return event

    def begin(self):
        self.add("user.message", content=CONTENT)
        self.add("session.status_running")
        self.body["status"] = "running"

    def spend(self, input=1000, output=100, read=0, written=0, lifetime="5m"):
        """Adds to the session's usage, with no event."""
        counts = {"input_tokens": input, "output_tokens": output, "cache_read_input_tokens": read}
        for name, count in counts.items():
            self.usage[name] += count
        self.usage["cache_creation"][f"ephemeral_{lifetime}_input_tokens"] += written
        return counts | {"cache_creation_input_tokens": written}

    def request(self, thread=None, **counts):
        start = self.add("span.model_request_start", thread)["id"]
        end = {"model_request_start_id": start, "model_usage": self.spend(**counts)}
        return self.add("span.model_request_end", thread, **end)

    def end(self, seconds=4.5, searches=0):
        self.add("agent.message", content=CONTENT)
        self.usage["active_seconds"] += seconds
        self.usage["server_tool_use"]["web_search_requests"] += searches
        self.add("session.usage", usage=copy.deepcopy(self.usage))
        self.add("session.status_idle", stop_reason={"type": "end_turn"})
        self.body["status"] = "idle"

    def turn(self, seconds=4.5, searches=0, **counts):
        self.begin()
        self.request(**counts)
        self.end(seconds, searches)
        return self

    def use(self, kind, name, permission="allow", thread=None, **fields):
        fields |= {"name": name, "input": {"key": MARKER}, "evaluated_permission": permission}
        return self.add(kind, thread, **fields)

    def result(self, use, is_error=True, thread=None):
        kind, field = _RESULTS[use["type"]]
        self.add(kind, thread, **{field: use["id"]}, is_error=is_error, content=CONTENT)

    def error(self, kind, status, **fields):
        error = {"type": kind, "message": MARKER, "retry_status": {"type": status}}
        self.add("session.error", error=error | fields)
