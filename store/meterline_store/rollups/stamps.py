"""The stamps of a project's raw rows, read from the tables' `stamps` projections."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from meterline_store.clock import HOUR, MINUTE, QUARTER, ceil, floor
from meterline_store.connection import Store
from meterline_store.datasets import Dataset
from meterline_store.versions import written_ms

# The projection is used only if these are spelled exactly as they are in the DDL.
MINUTE_KEY = "toStartOfMinute(timestamp)"
STAMP = "sum(cityHash64(event_id, timestamp, version))"
_TWINS = "countIf(source = 'otlp'), sumIf(cityHash64(response_id), source != 'otlp')"


def twin_span(start: int, end: int) -> tuple[int, int]:
    """Where the twin of a call in this span can be: in its own hour or the next to either side."""
    return floor(start, HOUR) - HOUR, ceil(end, HOUR) + HOUR


class Stamps:
    """What a span of raw rows held at one moment, by quarter and, since `recent`, by minute."""

    def __init__(self, columns: Sequence[Sequence[int]], recent: int) -> None:
        starts, rows, stamps, otlp_rows, twin_stamps, self._lowest, self._highest = columns or (
            [()] * 7
        )
        self.starts = starts
        self.recent = recent
        self._rows, self._stamps, self._otlp_rows, self._twin_stamps = (
            [0, *accumulate(column)] for column in (rows, stamps, otlp_rows, twin_stamps)
        )

    def step(self, at: int) -> int:
        """The finest grain that is known at this time."""
        return MINUTE if at >= self.recent else QUARTER

    def rows(self, start: int, end: int) -> int:
        """Rows, duplicates included, in the buckets that this span touches."""
        return self._sum(self._rows, floor(start, self.step(start)), end)

    def has_otlp(self, start: int, end: int) -> bool:
        return self._sum(self._otlp_rows, floor(start, self.step(start)), end) > 0

    def stamp(self, start: int, end: int) -> int:
        """Changes whenever the facts of this aligned span could have."""
        stamp = self._sum(self._stamps, start, end)
        if self._otlp_rows[-1] and self.has_otlp(start, end):
            stamp += self._sum(self._twin_stamps, *twin_span(start, end))
        return stamp % 2**64

    def last_written(self, start: int, end: int) -> int:
        span = slice(bisect_left(self.starts, start), bisect_left(self.starts, end))
        return max(written_ms(min(self._lowest[span])), written_ms(max(self._highest[span])))

    def _sum(self, running: list[int], start: int, end: int) -> int:
        return running[bisect_left(self.starts, end)] - running[bisect_left(self.starts, start)]


def read_stamps(
    store: Store, dataset: Dataset, project: str, start: int, end: int, recent: int
) -> Stamps:
    start, end = twin_span(start, end)
    columns = store.columns(
        f"""
        SELECT toInt64(if({MINUTE_KEY} >= {{recent:UInt32}}, {MINUTE_KEY},
                toStartOfFifteenMinutes({MINUTE_KEY}))) * 1000 AS bucket,
            count(), {STAMP}, {_TWINS if dataset.has_twins else "0 AS none, 0 AS nothing"},
            min(version), max(version)
        FROM {dataset.events}
        WHERE project_id = {{project:String}}
            AND {MINUTE_KEY} >= toDateTime({{start:UInt32}})
            AND {MINUTE_KEY} < toDateTime({{end:UInt32}})
        GROUP BY bucket
        ORDER BY bucket
        """,
        {
            "project": project,
            "start": max(start, 0) // 1000,
            "end": end // 1000,
            "recent": recent // 1000,
        },
    )
    return Stamps(columns, recent)
