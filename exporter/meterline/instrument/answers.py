"""Gathers, from a body or from a stream's events, what says how an answer was billed and ended."""

from typing import Any

_UNFINISHED = ("queued", "in_progress")
_RESPONSE_ENDS = ("response.completed", "response.incomplete", "response.failed")


class Answer:
    def __init__(self) -> None:
        self.body: dict[str, Any] = {}
        """In the shape of a response that was not streamed."""
        self.error: object = None
        self.complete = False
        """Whether no later event can add to it."""

    @property
    def usage_is_known(self) -> bool:
        return bool(self.body.get("usage"))

    @property
    def background_id(self) -> str | None:
        """The id of a response that goes on at the provider, and states its usage when it ends."""
        running = self.body.get("background") and self.body.get("status") in _UNFINISHED
        return self.body.get("id") if running else None

    def take_body(self, body: dict[str, Any]) -> None:
        self.body = body
        self.error = body.get("error") or self.error

    def take_event(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        if error := event.get("error"):
            self.error, self.complete = error, True
        elif kind == "error":
            # OpenAI's Responses go on after this, to an event that may state their usage.
            self.error = event
        elif isinstance(response := event.get("response"), dict):
            self.take_body(response)
            self.complete = kind in _RESPONSE_ENDS
        elif kind == "message_start":
            self.body = {**event["message"], "content": []}
        elif kind == "content_block_start" and event["content_block"]["type"] == "fallback":
            self.body["content"].append(event["content_block"])
            self.body["model"] = event["content_block"]["to"]["model"]
        elif kind == "message_delta":
            # Anthropic's counts are running totals, and those that it leaves out still stand.
            totals = {name: count for name, count in event["usage"].items() if count is not None}
            self.body |= {**event["delta"], "usage": self.body["usage"] | totals}
            self.complete = bool(self.body.get("stop_reason"))
        elif event.get("usage"):
            # Some servers put a running total on every chunk of a chat.
            self.body = event
            self.complete = not event.get("choices")
