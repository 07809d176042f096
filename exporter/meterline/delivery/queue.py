"""The bounded queue between the agent and the worker."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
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
        self._provisional: dict[str, tuple[EventKind, Item]] = {}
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

    def put_identified(
        self, kind: EventKind, labels: Fields, fields: Mapping[str, Any], *, provisional: bool
    ) -> bool:
        """For an event with its own id. A provisional one waits for another of that id."""
        self._provisional.pop(labels["event_id"], None)
        if not provisional or len(self._provisional) >= MAX_QUEUED:
            return self.put(kind, labels, fields)
        self._provisional[labels["event_id"]] = kind, (time.time(), labels, fields)
        if not self.attended:
            self._attend()
        return True

    def release_provisional(self, until: float = math.inf) -> None:
        """Queues, as they are, the provisional events that were put up to that time."""
        for event_id, (kind, item) in self._provisional.copy().items():
            if item[0] <= until and self._provisional.pop(event_id, None) is not None:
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
