"""The bounded queue between the agent and the worker."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from typing import Any, get_args

from meterline.labels import Fields
from meterline.vocabulary import EventKind

MAX_QUEUED = 100_000
"""For each kind of event, so that a storm of one kind pushes out no other."""

BATCH_EVENTS = 5_000

Item = tuple[float, Fields, Mapping[str, Any]]
"""When an event happened, its labels, and its own fields."""

Drops = dict[tuple[EventKind, str], tuple[float, int]]
"""By kind and reason: when the first event was dropped, and how many were."""


class EventQueue:
    """Safe from any thread, and from a signal handler or a finalizer that interrupts it.

    `attend` is called when a batch is full, and after every event while `attended` is false.
    """

    def __init__(self, attend: Callable[[], None]) -> None:
        self._attend = attend
        self.reset()

    def reset(self) -> None:
        self.attended = False
        self.lanes: dict[EventKind, deque[Item]] = {kind: deque() for kind in get_args(EventKind)}
        self._postponed: dict[Hashable, tuple[float, EventKind, Item]] = {}
        self._drops: Drops = {}
        self._drops_lock = threading.RLock()

    def put(
        self, kind: EventKind, labels: Fields, fields: Mapping[str, Any], at: float | None = None
    ) -> bool:
        """Returns False if the event was dropped. Neither dict may be changed afterwards."""
        lane = self.lanes[kind]
        size = len(lane)
        if size >= MAX_QUEUED:
            self.drop(kind, "queue_full")
            return False
        lane.append((at or time.time(), labels, fields))
        if size == BATCH_EVENTS or not self.attended:
            self._attend()
        return True

    def postpone(
        self,
        key: Hashable,
        seconds: float,
        kind: EventKind,
        labels: Fields,
        fields: Mapping[str, Any],
    ) -> bool:
        """`put`, for an event that may be withdrawn for a while in favour of a better one."""
        if len(self._postponed) >= MAX_QUEUED:
            return self.put(kind, labels, fields)
        self._postponed[key] = time.monotonic() + seconds, kind, (time.time(), labels, fields)
        if not self.attended:
            self._attend()
        return True

    def withdraw(self, key: Hashable) -> Item | None:
        """The postponed event, unless it has been released."""
        postponed = self._postponed.pop(key, None)
        return None if postponed is None else postponed[2]

    def release_postponed(self, *, only_due: bool = False) -> None:
        now = time.monotonic() if only_due else math.inf
        for key, (due, kind, _) in self._postponed.copy().items():
            if due <= now and (item := self.withdraw(key)):
                self.lanes[kind].append(item)

    def drop(self, kind: EventKind, reason: str) -> None:
        """Counts an event that its caller had to give up."""
        self.count_drops(kind, reason, 1)
        if not self.attended:
            self._attend()

    def count_drops(self, kind: EventKind, reason: str, count: int) -> None:
        with self._drops_lock:
            since, counted = self._drops.get((kind, reason)) or (time.time(), 0)
            self._drops[kind, reason] = (since, counted + count)

    def take_drops(self) -> Drops:
        with self._drops_lock:
            drops, self._drops = self._drops, {}
        return drops
