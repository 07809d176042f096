"""The reports. A new one is one entry in `REPORTS`."""

from dataclasses import dataclass, replace
from typing import Literal

from meterline_reports.access.grants import Scope
from meterline_store.datasets import ACTIVITY, USAGE, Dataset

ReportName = Literal[
    "cost",
    "cost_by_agent",
    "llm_proxy_usage",
    "llm_proxy_usage_by_agent",
    "llm_proxy_usage_by_agent_user",
    "active_agents",
    "active_room_participants",
]


@dataclass(frozen=True)
class Report:
    scope: Scope
    dataset: Dataset
    figures: tuple[str, ...]
    largest: str
    """The figure that rows are sorted by."""
    group_by: tuple[str, ...] = ()
    only: str = "true"
    """Which facts it is about."""
    columns: tuple[str, ...] = ()
    """What `only` reads."""
    dimensions: frozenset[str] | None = None
    """What it can be grouped and filtered by, if not everything."""


def _by_agent(report: Report, *more: str) -> Report:
    return replace(report, group_by=("agent", *more), only="agent_id != ''", columns=("agent_id",))


def _activity(figure: str, only: str, *group_by: str) -> Report:
    dimensions = frozenset({"agent", "room", "session", *group_by})
    return Report(
        "usage", ACTIVITY, (figure,), figure, group_by, only, ("by_participant",), dimensions
    )


_COST = Report(
    "billing", USAGE, ("cost", "calls", "total_tokens", "unpriced_calls", "list_cost"), "cost"
)
_USAGE = Report("usage", USAGE, ("calls", "total_tokens", "usage"), "total_tokens")

REPORTS: dict[ReportName, Report] = {
    "cost": _COST,
    "cost_by_agent": _by_agent(_COST),
    "llm_proxy_usage": _USAGE,
    "llm_proxy_usage_by_agent": _by_agent(_USAGE),
    "llm_proxy_usage_by_agent_user": _by_agent(_USAGE, "user"),
    "active_agents": _activity("runtime_minutes", "NOT by_participant", "agent"),
    "active_room_participants": _activity("connected_minutes", "by_participant", "room", "user"),
}
