"""The question and the answer of `GET /agents/failures`."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints
from typing_extensions import TypedDict

from meterline.events import Frame, GuardrailAttempt
from meterline.vocabulary import Category, Outcome
from meterline_reports.completeness import Completeness
from meterline_reports.windows import WindowQuery

PAGE = 100

Fingerprint = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{16}$")]


def show_fingerprint(stored: int) -> str:
    return f"{stored:016x}"


class FailuresQuery(WindowQuery):
    agent: str | None = Field(None, description="An agent's id or name")
    category: Category | None = None
    fingerprint: Fingerprint | None = None
    offset: int = Field(
        0, ge=0, le=10**9, description="Pages the issues or, given a fingerprint, its events"
    )


class Outcomes(TypedDict):
    failed: int
    retry: int
    rejected: int
    recovered: int
    passed_on_error: int


class Trend(Outcomes):
    hour: datetime


class Classification(TypedDict):
    fingerprint: str
    category: Category
    operation: str
    error_class: str | None
    error_code: str | None
    http_status: int | None
    frames: list[Frame]


class AffectedAgent(TypedDict):
    agent_id: str
    agent_name: str
    count: int


class Issue(Classification):
    """Counts and times are within the window."""

    guardrail: GuardrailAttempt | None
    count: int
    outcomes: Outcomes
    first_seen: datetime
    last_seen: datetime
    agents: list[AffectedAgent]
    agent_count: int


class Occurrence(Classification):
    event_id: str
    timestamp: datetime
    outcome: Outcome
    agent_id: str | None
    agent_name: str | None
    agent_version: str | None
    session_id: str | None
    provider: str | None
    model: str | None
    guardrail: GuardrailAttempt | None


class FailuresPage(BaseModel):
    issues: list[Issue]
    trends: list[Trend]
    events: list[Occurrence]
    has_more: bool
    completeness: Completeness
