"""What a detector says, and the alert that it may become."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from meterline_store.clock import DAY, MINUTE, from_ms

Kind = Literal[
    "new_issue",
    "regression",
    "spike",
    "guardrail_passing",
    "budget",
    "spend_jump",
    "unpriced_model",
    "lost_events",
    "silence",
]

MONEY: frozenset[Kind] = frozenset({"budget", "spend_jump"})

LIVE = 15 * MINUTE
"""An event that arrives later than this is history. The view failure_issues_feed has it too."""

LOOKBACK = DAY
"""How long the worker can be away and still tell of what happened meanwhile."""


@dataclass(frozen=True)
class Signal:
    project: str
    kind: Kind
    subject: str
    """Signals with the same project, kind and subject are about the same thing."""
    at: int
    """The time of the evidence."""
    summary: str
    page: str
    """In the dashboard, from its root."""
    details: dict[str, str] = field(default_factory=dict, compare=False)
    fingerprint: str = ""


Detector = Callable[[int, int], Iterator[list[Signal]]]
"""Takes the time since which to look, and the time. It resumes once its signals are recorded."""


class Alert(BaseModel):
    """Also the body of a webhook."""

    key: str = Field(description="The incident's: the same in every attempt and destination")
    kind: Kind | Literal["test"]
    project_id: str
    summary: str
    details: dict[str, str]
    link: str | None
    fingerprint: str | None
    storm: bool = Field(description="Whether it stands for many incidents that began together")
    raised_at: datetime


def page(path: str, project: str, **more: str) -> str:
    return f"{path}?{urlencode({'project': project, **more})}" if project else path


def shown_time(ms: int) -> str:
    return f"{from_ms(ms):%Y-%m-%d %H:%M:%S} UTC"
