"""Batches that wait in memory: to be sent, or for room on the disk."""

import threading
from collections import Counter
from typing import cast

from meterline import log
from meterline.delivery.batches import Batch, Encoder, footprint
from meterline.delivery.queue import BATCH_EVENTS, EventQueue
from meterline.delivery.spool import Spool
from meterline.vocabulary import EventKind

MAX_HELD_BYTES = 16 * 2**20
"""For each kind of event."""


class Backlog:
    """Shared by the worker and a closing thread, which cannot wait for a send to end."""

    def __init__(self, project_id: str, queue: EventQueue, spool: Spool) -> None:
        self.spool = spool
        self.queue = queue
        self._encoder = Encoder(project_id, queue)
        self._held: dict[Batch, None] = {}
        self._lock = threading.RLock()

    def __contains__(self, batch: Batch) -> bool:
        return batch in self._held

    def held(self) -> list[Batch]:
        """Oldest first. A batch stays here while it is being sent."""
        return list(self._held.copy())

    def release(self, batch: Batch) -> None:
        self._held.pop(batch, None)

    def give_up(self, batch: Batch, reason: str) -> None:
        self.release(batch)
        if batch.kind != "dropped":
            self.queue.count_drops(cast(EventKind, batch.kind), reason, batch.events)

    def seal(self, *, whole_batches: bool = False) -> None:
        """Moves queued events into batches: all of them, or only as many as fill batches."""
        with self._lock:
            for kind, lane in self.queue.lanes.items():
                count = len(lane)
                count -= count % BATCH_EVENTS if whole_batches else 0
                for batch in self._encoder.batches(kind, count):
                    self._held[batch] = None
            invalid, self._encoder.invalid = self._encoder.invalid, Counter()
        # Outside the lock, which a signal handler may need while its own thread counts a drop.
        for kind, count in invalid.items():
            self.queue.count_drops(kind, "invalid", count)
        if self._excess():
            reason = self.spill()
            for batch in self._excess():
                self.give_up(batch, reason)

    def seal_drops(self) -> None:
        """Makes a batch of the drop counts. While one waits in memory, they go on adding up."""
        if any(batch.kind == "dropped" for batch in self.held()):
            return
        if drops := self.queue.take_drops():
            self._held[self._encoder.drop_report(drops)] = None
            counts = (f"{count} {kind} ({reason})" for (kind, reason), (_, count) in drops.items())
            log.warn("Meterline dropped events: %s", ", ".join(counts))

    def spill(self) -> str:
        """Moves held batches to the spool. Returns the reason why any may be left."""
        try:
            with self._lock:
                if self._held:
                    for batch in self.spool.store(self.held()):
                        self.release(batch)
        except OSError as error:
            log.warn("Meterline cannot write to its spool: %s", error)
            return "spool_unavailable"
        return "spool_full"

    def save(self) -> None:
        """Spools everything, for a process that is ending. What does not fit is given up."""
        self.queue.release_postponed()
        self.seal()
        reason = self.spill()
        lost = 0
        for batch in self.held():
            if batch.kind != "dropped":
                self.give_up(batch, reason)
                lost += batch.events
        if lost:
            log.warn("Meterline could neither deliver nor spool %d events", lost)
        self.seal_drops()
        self.spill()

    def _excess(self) -> list[Batch]:
        used = Counter[str]()
        excess = []
        for batch in self.held():
            used[batch.kind] += footprint(len(batch.body))
            if used[batch.kind] > MAX_HELD_BYTES:
                excess.append(batch)
        return excess
