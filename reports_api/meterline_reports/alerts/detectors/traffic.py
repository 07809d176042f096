"""When events were written, which tells live traffic from imported history."""

from meterline_reports.alerts.signals import LIVE
from meterline_store.clock import MINUTE, SECOND
from meterline_store.connection import Store
from meterline_store.datasets import DATASETS, USAGE
from meterline_store.rollups.stamps import MINUTE_KEY

_IS_HISTORY = f"(arrived - toInt64(minute) * {SECOND} > {LIVE + MINUTE})"


def arrival(version: str) -> str:
    """SQL for when a delivery with this version was written, in milliseconds."""
    return f"intDiv(9223372036854775807 - {version}, 1000)"


def live_usage(store: Store, since: int) -> dict[str, tuple[int, int]]:
    """For each project with live calls since then: when the last arrived, and their number."""
    rows = store.rows(
        f"""
        SELECT project_id, max(arrived) AS latest, sum(written) AS calls FROM (
            SELECT project_id, {MINUTE_KEY} AS minute, count() AS written,
                {arrival("min(version)")} AS arrived
            FROM {USAGE.events} WHERE {MINUTE_KEY} >= toDateTime({{since:UInt32}})
            GROUP BY project_id, minute)
        WHERE NOT {_IS_HISTORY} GROUP BY project_id
        """,
        {"since": since // SECOND},
    )
    return {row["project_id"]: (row["latest"], row["calls"]) for row in rows}


def was_importing(store: Store, project: str, at: int) -> bool:
    """Whether history was being written to the project then or, given none, to any."""
    return any(
        store.rows(
            f"""
            SELECT {MINUTE_KEY} AS minute, {arrival("max(version)")} AS first,
                {arrival("min(version)")} AS arrived
            FROM {dataset.events} WHERE {"project_id = {project:String}" if project else "true"}
            GROUP BY project_id, minute
            HAVING {_IS_HISTORY} AND {{at:Int64}} BETWEEN first - {MINUTE} AND arrived + {MINUTE}
            LIMIT 1
            """,
            {"project": project, "at": at},
        )
        for dataset in DATASETS
    )
