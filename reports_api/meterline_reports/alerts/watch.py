"""Runs a detector when there is something new for it, and never for most of the time."""

import time
from collections.abc import Callable, Iterator, Sequence

from meterline_reports.alerts.destinations import Destination, read_destinations
from meterline_reports.alerts.raising import Raiser
from meterline_reports.alerts.signals import LIVE, LOOKBACK, Detector
from meterline_store.clock import MINUTE, SECOND
from meterline_store.connection import Store

_REST_PER_WORK = 4
_LONGEST_WRITE = MINUTE


class Watch:
    """What it remembers only saves work: a new one looks a day back, and raises nothing twice.

    The detector runs when one of `tables` was written, or every time if there are none. When one
    of `settings` was written, it is made anew.
    """

    def __init__(
        self,
        store: Store,
        raiser: Raiser,
        make_detector: Callable[[Store], Detector],
        tables: Sequence[str],
        settings: Sequence[str] = (),
    ) -> None:
        self._store, self._raiser, self._make_detector = store, raiser, make_detector
        self._tables, self._settings = tables, ["alert_destinations", *settings]
        self._detector = make_detector(store)
        self._destinations: list[Destination] = []
        self._writes: dict[str, int] = {}
        self._last_round = self._rested_at = 0

    def run(self, now: int) -> Iterator[None]:
        if now < self._rested_at:
            return
        began, writes = time.monotonic(), self._read_writes()
        if writes == self._writes and self._tables:
            return
        if any(writes.get(table) != self._writes.get(table) for table in self._settings):
            self._destinations = list(read_destinations(self._store).values())
            self._detector, self._last_round = self._make_detector(self._store), 0
        if self._destinations:
            since = max(self._last_round - LIVE - _LONGEST_WRITE, now - LOOKBACK)
            for signals in self._detector(since, now):
                self._raiser.consider(signals, self._destinations, now)
                yield
        self._writes, self._last_round = writes, now
        self._rested_at = now + int((time.monotonic() - began) * (1 + _REST_PER_WORK) * SECOND)

    def _read_writes(self) -> dict[str, int]:
        """For each table, a number that every insert raises."""
        rows = self._store.rows(
            """
            SELECT table, sum(max_block_number - min_block_number + 1) AS blocks FROM system.parts
            WHERE database = currentDatabase() AND table IN {tables:Array(String)} AND active
            GROUP BY table
            """,
            {"tables": [*self._tables, *self._settings]},
        )
        return {row["table"]: row["blocks"] for row in rows}
