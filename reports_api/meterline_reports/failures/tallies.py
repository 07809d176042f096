"""How often some issues occurred in a selection: in all, by outcome, and step by step."""

from dataclasses import dataclass
from typing import cast

from meterline_reports.failures.models import OUTCOMES, Outcomes
from meterline_reports.failures.selection import BY_OUTCOME, Selection
from meterline_store.clock import SECOND
from meterline_store.datasets import FAILURES


@dataclass(frozen=True)
class Tally:
    outcomes: Outcomes
    trend: list[int]
    first_seen: int
    last_seen: int


def tallies(selection: Selection, fingerprints: list[int]) -> dict[int, Tally]:
    """An issue with no event in the selection has no tally."""
    steps = selection.steps()
    source = selection.facts({"fingerprint", "outcome"}, FAILURES.measures, steps)
    rows = selection.store.rows(
        f"""
        SELECT fingerprint, {BY_OUTCOME}, min(first_seen) AS first, max(last_seen) AS last,
            sumResample(0, {len(steps) or 1}, 1)(failures,
                intDiv(toInt64(moment) * {SECOND} - {steps.start}, {steps.step})) AS trend
        FROM {source.sql} AND fingerprint IN {{these:Array(UInt64)}}
        GROUP BY fingerprint
        """,
        source.parameters | {"these": fingerprints},
    )
    return {
        row["fingerprint"]: Tally(
            cast(Outcomes, {name: row[name] for name in OUTCOMES}),
            row["trend"],
            row["first"],
            row["last"],
        )
        for row in rows
    }
