"""The questions and answers of the routes about failures."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from typing_extensions import TypedDict

from meterline.events import Frame, GuardrailAttempt
from meterline.vocabulary import Category, Outcome
from meterline_reports.completeness import Completeness
from meterline_reports.failures.states import State, Status
from meterline_reports.windows import WindowQuery

PAGE = 100
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

Sort = Literal["count", "latest", "newest"]


def _check_fingerprint(text: str) -> str:
    if len(text) != 16 or text.strip("0123456789abcdefABCDEF"):
        raise ValueError("must be 16 hexadecimal digits")
    return text.lower()


def _split_commas(given: str | list[str]) -> list[str]:
    return (given if isinstance(given, str) else ",".join(given)).replace(",", " ").split()


def show_fingerprint(stored: int) -> str:
    return f"{stored:016x}"


Fingerprint = Annotated[str, AfterValidator(_check_fingerprint)]
Offset = Annotated[int, Field(ge=0, le=10**9)]


class FailuresQuery(WindowQuery):
    agent: str | None = Field(None, description="An agent's id or name")
    category: Category | None = None
    fingerprint: Fingerprint | None = None
    outcome: Annotated[list[Outcome], BeforeValidator(_split_commas)] = Field(
        [], description="Counts only events with these outcomes; comma-separated"
    )
    state: Annotated[list[State], BeforeValidator(_split_commas)] = Field(
        [], description="Only issues that are in these states now; comma-separated"
    )
    sort: Sort = Field(
        "count", description="By events or the latest event in the window, or by first seen ever"
    )
    offset: Offset = Field(0, description="Pages the issues or, given a fingerprint, its events")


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
    guardrail: GuardrailAttempt | None


class KnownIssue(Classification, Status):
    """What holds of an issue whatever the window."""

    first_seen_ever: datetime
    last_seen_ever: datetime


class AffectedAgent(TypedDict):
    agent_id: str
    agent_name: str
    count: int


class Issue(KnownIssue):
    """Counts and times are within the window. `trend` has a count for each of `trend_starts`."""

    count: int
    outcomes: Outcomes
    first_seen: datetime
    last_seen: datetime
    agents: list[AffectedAgent]
    agent_count: int
    trend: list[int]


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


class FailuresPage(BaseModel):
    issues: list[Issue]
    trends: list[Trend]
    trend_starts: list[datetime] = Field(description="When each step of an issue's `trend` begins")
    events: list[Occurrence]
    has_more: bool
    completeness: Completeness
