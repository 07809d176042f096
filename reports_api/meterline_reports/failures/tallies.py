"""How often issues occurred in a selection: in all, by outcome, and step by step."""

from dataclasses import dataclass
from typing import cast

from meterline_reports.failures.models import OUTCOMES, PAGE, Outcomes, Sort
from meterline_reports.failures.selection import BY_OUTCOME, Selection
from meterline_store.clock import SECOND
from meterline_store.datasets import FAILURES

_RANKS: dict[Sort, str] = {"count": "sum(failures)", "latest": "last", "newest": "any(born)"}
_BORN = """INNER JOIN (
    SELECT fingerprint, min(first_ever) AS born FROM failure_issues
    WHERE project_id = {project:String} GROUP BY fingerprint) AS issues USING fingerprint"""


@dataclass(frozen=True)
class Tally:
    outcomes: Outcomes
    trend: list[int]
    first_seen: int
    last_seen: int


def tallies(selection: Selection, sort: Sort = "count", offset: int = 0) -> dict[int, Tally]:
    """By fingerprint, in order: a page and, if there is another page, its first."""
    steps = selection.steps()
    source = selection.facts({"fingerprint"}, FAILURES.measures, steps)
    rows = selection.store.rows(
        f"""
        SELECT fingerprint, {BY_OUTCOME}, min(first_seen) AS first, max(last_seen) AS last,
            sumResample(0, {len(steps) or 1}, 1)(failures,
                intDiv(toInt64(moment) * {SECOND} - {steps.start}, {steps.step})) AS trend
        FROM (SELECT * FROM {source.sql}) AS facts {_BORN if sort == "newest" else ""}
        GROUP BY fingerprint ORDER BY {_RANKS[sort]} DESC, fingerprint LIMIT {offset}, {PAGE + 1}
        """,
        source.parameters,
    )
    return {
        row["fingerprint"]: Tally(
            cast(Outcomes, {name: row[f"all_{name}"] for name in OUTCOMES}),
            row["trend"],
            row["first"],
            row["last"],
        )
        for row in rows
    }
