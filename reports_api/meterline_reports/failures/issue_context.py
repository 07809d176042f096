"""One issue in depth: since when, for which agents and versions, and where else it has been."""

from datetime import datetime
from typing import cast

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from meterline_reports.failures.issues import find_issue, related_issues
from meterline_reports.failures.models import OUTCOMES, KnownIssue, Outcomes
from meterline_reports.failures.selection import DEFAULT_LENGTH, Selection
from meterline_reports.failures.states import PastChange, past_changes
from meterline_reports.failures.tallies import tallies
from meterline_reports.windows import WindowQuery
from meterline_store.clock import from_ms
from meterline_store.connection import Row, Store

MOST_SHARES = 100
MOST_RELATED = 20


class Share(TypedDict):
    count: int
    first_seen: datetime
    last_seen: datetime


class VersionShare(Share):
    agent_id: str | None
    agent_name: str | None
    agent_version: str | None


class ProviderShare(Share):
    provider: str | None


class ModelShare(ProviderShare):
    model: str | None


class CountedIssue(KnownIssue):
    """Counts are within the window. `trend` has a count for each of `trend_starts`."""

    count: int
    outcomes: Outcomes
    trend: list[int]


class IssueContext(BaseModel):
    issue: CountedIssue
    trend_starts: list[datetime]
    versions: list[VersionShare] = Field(description=f"The {MOST_SHARES} with the most events")
    providers: list[ProviderShare]
    models: list[ModelShare]
    related: list[CountedIssue] = Field(
        description="The same operation and classification at other positions, latest first"
    )
    history: list[PastChange] = Field(description="Changes of state, latest first")


def issue_context(store: Store, project: str, fingerprint: str, query: WindowQuery) -> IssueContext:
    """Raises NotFoundError or RefusalError. The window may be of any length."""
    window = query.window(DEFAULT_LENGTH)
    selection = Selection(store, project, window)
    now, steps = selection.now, selection.steps()
    issue = find_issue(store, project, fingerprint, now)
    family = [issue, *related_issues(store, issue, MOST_RELATED, now)]
    selection.keep("fingerprint", [each.fingerprint for each in family])
    counted = tallies(selection)
    shown: list[CountedIssue] = []
    for each in family:
        tally = counted.get(each.fingerprint)
        trend = tally.trend if tally else [0] * len(steps)
        outcomes = tally.outcomes if tally else cast(Outcomes, dict.fromkeys(OUTCOMES, 0))
        shown.append({**each.shown(now), "count": sum(trend), "outcomes": outcomes, "trend": trend})
    selection.keep("fingerprint", [issue.fingerprint])
    return IssueContext.model_construct(
        issue=shown[0],
        trend_starts=[window.local(at) for at in steps],
        versions=version_shares(selection),
        providers=cast(list[ProviderShare], _shares(selection, "provider")),
        models=cast(list[ModelShare], _shares(selection, "provider", "model")),
        related=shown[1:],
        history=past_changes(store, project, issue.fingerprint),
    )


def version_shares(selection: Selection) -> list[VersionShare]:
    return [
        cast(VersionShare, share | {"agent_name": selection.sightings.name(share["agent_id"])})
        for share in _shares(selection, "agent_id", "agent_version")
    ]


def _shares(selection: Selection, *dimensions: str) -> list[Row]:
    source = selection.facts(dimensions, ["failures", "first_seen", "last_seen"])
    columns = ", ".join(dimensions)
    rows = selection.store.rows(
        f"""
        SELECT {columns}, sum(failures) AS count, min(first_seen) AS first, max(last_seen) AS last
        FROM {source.sql} GROUP BY {columns} ORDER BY count DESC, {columns} LIMIT {MOST_SHARES}
        """,
        source.parameters,
    )
    return [
        {name: row[name] or None for name in dimensions}
        | {
            "count": row["count"],
            "first_seen": from_ms(row["first"]),
            "last_seen": from_ms(row["last"]),
        }
        for row in rows
    ]
