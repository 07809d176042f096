"""Samples who is connected: once in each clock minute, however many connections they have."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from weakref import WeakSet

from meterline.delivery.queue import EventQueue
from meterline.labels import Fields

_MAX_CATCH_UP_MINUTES = 60


@dataclass
class _Presence:
    labels: Fields
    sampled_minute: int = 0
    connections: WeakSet[object] = field(default_factory=WeakSet)


class Activity:
    """A connection that is garbage collected counts as closed."""

    def __init__(self, queue: EventQueue, clock: Callable[[], float] = time.time) -> None:
        self._queue = queue
        self._clock = clock
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._present: dict[Hashable, _Presence] = {}
        self._swept_minute = 0

    def open(self, who: Hashable, connection: object, labels: Fields) -> None:
        with self._lock:
            presence = self._present.get(who) or self._present.setdefault(who, _Presence(labels))
            presence.labels = labels
            due = self._due(presence)
            presence.connections.add(connection)
        self._send(due)

    def close(self, who: Hashable, connection: object) -> None:
        with self._lock:
            presence = self._present.get(who)
            if presence is None or connection not in presence.connections:
                return
            due = self._due(presence)
            presence.connections.discard(connection)
        self._send(due)

    def sweep(self) -> None:
        """Samples all who are still connected in a new minute, and forgets the others."""
        minute = int(self._clock() // 60)
        if minute == self._swept_minute:
            return
        self._swept_minute = minute
        for who, presence in self._present.copy().items():
            with self._lock:
                due = self._due(presence) if presence.connections else []
                if presence.sampled_minute < minute:
                    self._present.pop(who, None)
            self._send(due)

    def _due(self, presence: _Presence) -> list[tuple[Fields, float]]:
        """This minute's sample, and those that were missed while the worker was paused."""
        now = self._clock()
        minute = int(now // 60)
        if minute <= presence.sampled_minute:
            return []
        first = max(presence.sampled_minute + 1, minute - _MAX_CATCH_UP_MINUTES)
        missed = range(first * 60, minute * 60, 60) if presence.connections else ()
        presence.sampled_minute = minute
        return [(presence.labels, at) for at in (*missed, now)]

    def _send(self, samples: list[tuple[Fields, float]]) -> None:
        for labels, at in samples:
            self._queue.put("activity", labels, {}, at)
