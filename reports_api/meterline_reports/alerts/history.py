"""Tells live traffic from imported history, by when events were written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from meterline_reports.alerts.signals import LIVE, Kind, Signal
from meterline_store.clock import MINUTE, SECOND
from meterline_store.connection import Store
from meterline_store.datasets import DATASETS, FAILURES, USAGE
from meterline_store.rollups.stamps import MINUTE_KEY
from meterline_store.versions import written_ms_sql

PROMPT = 10 * SECOND
"""An import's last minutes are not late, so beside history only events this fresh are live."""

LATENESS = f"({written_ms_sql()} - toUnixTimestamp64Milli(timestamp))"

# Of a minute's rows, from their stamp alone.
_ENDS = f"{written_ms_sql('min(version)')}, {written_ms_sql('max(version)')}"
_MINUTE = f"{MINUTE_KEY} AS minute, least({_ENDS}) AS first, greatest({_ENDS}) AS last"
_MINUTE_LATENESS = f"(last - toInt64(minute) * {SECOND} - {MINUTE})"


@dataclass(frozen=True)
class _Evidence:
    """The events behind one kind of signal, and SQL for what each is about."""

    table: str
    about: str
    condition: str = "true"


_FINGERPRINT = "leftPad(lower(hex(fingerprint)), 16, '0')"
_BROKEN = _Evidence(FAILURES.events, _FINGERPRINT, "outcome IN ('failed', 'passed_on_error')")
_EVIDENCE: dict[Kind, _Evidence] = {
    "new_issue": _BROKEN,
    "regression": _BROKEN,
    "guardrail_passing": _Evidence(FAILURES.events, _FINGERPRINT, "outcome = 'passed_on_error'"),
    "spike": _Evidence(FAILURES.events, _FINGERPRINT),
    "budget": _Evidence(USAGE.events, "''"),
    "spend_jump": _Evidence(USAGE.events, "agent_id"),
    "unpriced_model": _Evidence(USAGE.events, "concat(provider, '/', model)"),
}


def imported(store: Store, project: str, signals: Sequence[Signal]) -> set[Signal]:
    """Those of a project's signals that only the last minutes of an import stand behind."""
    doubtful = [signal for signal in signals if signal.kind in _EVIDENCE]
    if not doubtful:
        return set()
    since = min(signal.at for signal in doubtful) - LIVE
    span = import_span(store, project, since)
    if span is None:
        return set()

    @cache
    def live(evidence: _Evidence) -> set[str]:
        rows = store.rows(
            f"""
            SELECT DISTINCT {evidence.about} AS about FROM {evidence.table}
            WHERE project_id = {{project:String}} AND {evidence.condition}
                AND timestamp >= fromUnixTimestamp64Milli({{since:Int64}})
                AND {LATENESS} <= if(
                    {written_ms_sql()} BETWEEN {span.start} AND {span.stop}, {PROMPT}, {LIVE})
            """,
            {"project": project, "since": since},
        )
        return {row["about"] for row in rows}

    def is_live(signal: Signal) -> bool:
        about = "" if signal.kind == "budget" else signal.fingerprint or signal.subject
        return about in live(_EVIDENCE[signal.kind])

    return {signal for signal in doubtful if not is_live(signal)}


def import_span(store: Store, project: str, since: int, late: int = LIVE) -> range | None:
    """When events this late were written since then, give or take a minute. "" is any project."""
    times = [
        at
        for dataset in DATASETS
        for row in store.rows(
            f"""
            SELECT min(if(first >= {{since:Int64}}, first, last)) AS began, max(last) AS ended
            FROM (
                SELECT {_MINUTE} FROM {dataset.events}
                WHERE {"project_id = {project:String}" if project else "true"}
                GROUP BY project_id, minute)
            WHERE last >= {{since:Int64}} AND {_MINUTE_LATENESS} > {late} HAVING count() > 0
            """,
            {"project": project, "since": since},
        )
        for at in row.values()
    ]
    return range(min(times) - MINUTE, max(times) + MINUTE) if times else None


def live_usage(store: Store, since: int) -> dict[str, tuple[int, int]]:
    """For each project with calls since then that were not late: the last write, and how many."""
    rows = store.rows(
        f"""
        SELECT project_id, max(last) AS latest, sum(written) AS calls FROM (
            SELECT project_id, {_MINUTE}, count() AS written
            FROM {USAGE.events} WHERE {MINUTE_KEY} >= toDateTime({{since:UInt32}})
            GROUP BY project_id, minute)
        WHERE {_MINUTE_LATENESS} <= {LIVE} GROUP BY project_id
        """,
        {"since": since // SECOND},
    )
    return {row["project_id"]: (row["latest"], row["calls"]) for row in rows}
