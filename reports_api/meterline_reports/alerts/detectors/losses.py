"""Events that exporters dropped or the ingester rejected."""

from collections.abc import Iterator

from meterline_reports.alerts.history import import_span
from meterline_reports.alerts.signals import LIVE, LOOKBACK, Signal, page
from meterline_store.clock import MINUTE
from meterline_store.connection import Row, Store
from meterline_store.versions import written_ms_sql

# A count of drops is often late, because what made the exporter drop also held the count up.
_LOSSES = f"""
    WITH {written_ms_sql()} AS arrived, toUnixTimestamp64Milli(timestamp) AS happened
    SELECT project_id, how, sum(events) AS lost, max(at) AS latest, max(written) AS last_written,
        arraySort(groupUniqArray(5)(cause)) AS causes
    FROM (
        SELECT project_id, 'dropped' AS how, count AS events, least(happened, arrived) AS at,
            arrived AS written, concat(kind, ': ', reason) AS cause
        FROM dropped_events FINAL WHERE arrived >= {{since:Int64}}
        UNION ALL
        SELECT project_id, 'rejected', 1, arrived, arrived, trimLeft(concat(field, ' ', reason))
        FROM rejections FINAL WHERE arrived >= {{since:Int64}} AND arrived - happened <= {LIVE}
    )
    GROUP BY project_id, how"""

_BY = {"dropped": "exporters", "rejected": "the ingester"}


def lost_events(store: Store, since: int, _now: int) -> Iterator[list[Signal]]:
    yield [
        Signal(
            row["project_id"],
            "lost_events",
            row["how"],
            row["latest"],
            f"Events are being lost: {row['lost']:,} {row['how']} by {_BY[row['how']]}",
            page("/", row["project_id"]),
            {"Causes": "; ".join(row["causes"])},
        )
        for row in store.rows(_LOSSES, {"since": since})
        if not _came_with_history(store, row)
    ]


def _came_with_history(store: Store, loss: Row) -> bool:
    """Drops come with a backlog when an outage ends, so for them history is over a day old."""
    at, late = loss["last_written"], LOOKBACK if loss["how"] == "dropped" else LIVE
    return at in (import_span(store, loss["project_id"], at - MINUTE, late) or ())
