"""The question and the answer of `GET /usage`."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from meterline_reports.completeness import Completeness
from meterline_reports.usage.catalog import ReportName
from meterline_reports.usage.dimensions import ParticipantKind
from meterline_reports.usage.filters import UsageFilters
from meterline_reports.windows import Interval

MAX_ROWS = 100_000

Money = Annotated[str, Field(description="US dollars, exact to 1e-12", examples=["0.0037354"])]


class UsageQuery(UsageFilters):
    report: ReportName = "llm_proxy_usage"
    interval: Interval | None = Field(None, description="Adds `period_start`")
    group_by: str | None = Field(
        None,
        description="More dimensions, comma-separated: agent, user, provider, model, usage_type, "
        "session, room, charged_principal, service_account, annotation:KEY",
    )
    limit: int | None = Field(None, ge=1, le=MAX_ROWS)
    offset: int = Field(0, ge=0, le=10**9)


class Figures(TypedDict, total=False):
    """Which of these are present depends on the report."""

    cost: Money
    calls: int
    total_tokens: int
    unpriced_calls: int
    list_cost: Money
    usage: dict[str, int | float]
    runtime_minutes: int
    connected_minutes: int


class Labels(TypedDict, total=False):
    period_start: datetime
    agent_id: str | None
    agent_name: str | None
    room: str | None
    participant_name: str
    participant_kind: ParticipantKind
    provider: str
    model: str
    usage_type: str
    session_id: str | None
    charged_principal: str | None
    service_account: str | None


@with_config(ConfigDict(extra="allow"))
class UsageRow(Labels, Figures, total=False):
    """A dimension is null where the usage has none. `annotation:KEY` is a field of that name."""

    quantity: int | float


class UsagePage(BaseModel):
    usage: list[UsageRow]
    totals: Figures = Field(description="Over all pages")
    has_more: bool
    completeness: Completeness
