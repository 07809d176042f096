"""Events that exporters dropped or the ingester rejected."""

from collections.abc import Iterator

from meterline_reports.alerts.detectors.traffic import arrival, was_importing
from meterline_reports.alerts.signals import LIVE, Signal, page
from meterline_store.connection import Store

# A count of drops is often late, because what made the exporter drop also held the count up.
_LOSSES = f"""
    WITH {arrival("version")} AS arrived, toUnixTimestamp64Milli(timestamp) AS happened
    SELECT project_id, how, sum(events) AS lost, max(at) AS latest,
        arraySort(groupUniqArray(5)(cause)) AS causes
    FROM (
        SELECT project_id, 'dropped' AS how, count AS events, least(happened, arrived) AS at,
            concat(kind, ': ', reason) AS cause
        FROM dropped_events FINAL WHERE arrived >= {{since:Int64}}
        UNION ALL
        SELECT project_id, 'rejected', 1, arrived, trimLeft(concat(field, ' ', reason))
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
        # A line too broken to have a time is history if it came in among history.
        if row["how"] == "dropped" or not was_importing(store, row["project_id"], row["latest"])
    ]
