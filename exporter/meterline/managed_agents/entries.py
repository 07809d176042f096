"""A session's event with what is needed to place it: its time and its thread's agent."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from meterline.managed_agents.agents import ThreadAgent
from meterline.providers.billed_call import BilledCall
from meterline.providers.fields import Fields, fields

WireEvent = dict[str, Any]
"""A line of a batch, but for its project."""

PROVIDER = "anthropic"


@dataclass(frozen=True)
class Entry:
    id: str
    type: str
    at: datetime
    agent: ThreadAgent
    thread_id: str | None
    """None on the primary thread."""
    body: Fields

    @classmethod
    def of(cls, event: object, agent: ThreadAgent, thread_id: str | None) -> Self | None:
        """None for a preview, and for an event that Anthropic has yet to process."""
        body = fields(event)
        event_id, at = body.get("id"), body.get("processed_at")
        if not (event_id and at):
            return None
        return cls(event_id, body.get("type"), moment(at), agent, thread_id, body)

    def wire_event(self, role: str, **facts: object) -> WireEvent:
        """An event at this one's time. `role` tells apart the events made from one entry."""
        return {
            "event_id": f"{self.id}:{role}",
            "timestamp": self.at.isoformat(timespec="milliseconds"),
            **self.agent.labels,
            **facts,
        }

    def usage_event(self, role: str, call: BilledCall) -> WireEvent:
        return self.wire_event(role, type="usage", source="managed_agents", **call)


def moment(value: datetime | str) -> datetime:
    """A time as the SDK parsed it, or as the API wrote it."""
    return (datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone(UTC)
