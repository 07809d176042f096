"""The one background thread, which seals batches and sends them."""

import math
import random
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from meterline import log
from meterline.delivery.activity import Activity
from meterline.delivery.backlog import Backlog
from meterline.delivery.batches import Batch
from meterline.delivery.transport import Destination, Refused, TooLarge, Transport, Unavailable

_INTERVAL_SECONDS = 0.5
_OUTAGE_INTERVAL_SECONDS = 5
"""Longer, so that an outage leaves fewer files."""
_FLUSH_RETRY_SECONDS = 0.1
_MAX_BACKOFF_SECONDS = 15
_MAX_RETRY_AFTER_SECONDS = 300


@dataclass
class _Flush:
    attempts: float
    done: Future[bool] = field(default_factory=Future)

    def finish(self, delivered: bool) -> None:
        with suppress(InvalidStateError):
            self.done.set_result(delivered)


class Worker:
    """Works in rounds: seal what is queued, send it, then send what is spooled.

    When a send fails, batches go to the spool until the next attempt is due.
    """

    def __init__(self, backlog: Backlog, activity: Activity, destination: Destination) -> None:
        self._backlog = backlog
        self._activity = activity
        self._destination = destination
        self._transport: Transport | None = None
        # Unlike a lock or an event, a SimpleQueue may be used from a signal handler.
        self._requests: SimpleQueue[_Flush | None] = SimpleQueue()
        self._flushes: list[_Flush] = []
        self._stopped = False
        self._refused = False
        self._failures = 0
        self._retry_at = 0.0
        self._hurried_retry_at = 0.0
        self.thread = threading.Thread(target=self._run, name="meterline", daemon=True)

    def wake(self) -> None:
        self._requests.put(None)

    def flush(self, attempts: float = math.inf) -> Future[bool]:
        """True once all is delivered and none was refused; False after `attempts` have failed."""
        flush = _Flush(attempts)
        self._requests.put(flush)
        return flush.done

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def _run(self) -> None:
        pause = 0.0
        while self._wait(pause):
            try:
                pause = self._round()
            except Exception as error:
                log.warn("Meterline's worker met an unexpected %s", type(error).__name__)
                pause = _OUTAGE_INTERVAL_SECONDS
        for flush in self._flushes:
            flush.finish(False)
        if self._transport is not None:
            self._transport.close()

    def _wait(self, seconds: float) -> bool:
        """Sleeps until a request comes, and takes in all of them. Returns whether to go on."""
        with suppress(Empty):
            while True:
                if flush := self._requests.get(timeout=seconds):
                    self._flushes.append(flush)
                seconds = 0
        self._flushes = [flush for flush in self._flushes if not flush.done.done()]
        return not self._stopped

    def _round(self) -> float:
        """Returns the seconds until the next round."""
        self._activity.sweep()
        self._backlog.queue.release_postponed(only_due=not self._flushes)
        self._backlog.seal()
        self._backlog.seal_drops()
        if time.monotonic() >= self._next_attempt():
            try:
                return self._deliver()
            except Unavailable as error:
                self._back_off(error)
        self._backlog.spill()
        return min(max(self._next_attempt() - time.monotonic(), 0), _OUTAGE_INTERVAL_SECONDS)

    def _next_attempt(self) -> float:
        return self._hurried_retry_at if self._flushes else self._retry_at

    def _deliver(self) -> float:
        for batch in self._backlog.held():
            if self._stopped:
                return 0
            if batch in self._backlog:
                self._send(batch)
                self._backlog.release(batch)
            self._backlog.seal(whole_batches=True)
        spool = self._backlog.spool
        fresh_events_due = time.monotonic() + _INTERVAL_SECONDS
        all_sent = True
        for entry in spool.entries():
            if self._stopped or time.monotonic() > fresh_events_due:
                return 0
            with spool.claim(entry) as spooled:
                if spooled is None:
                    all_sent = False
                elif len(spooled.body) == entry.size:
                    self._send(spooled)
                else:
                    self._backlog.give_up(spooled, "spool_damaged")
        if not all_sent:
            self._count_attempt()
            return _FLUSH_RETRY_SECONDS if self._flushes else _INTERVAL_SECONDS
        if self._flushes:
            refused, self._refused = self._refused, False
            for flush in self._flushes:
                flush.finish(not refused)
        return 0 if self._backlog.held() else _INTERVAL_SECONDS

    def _send(self, batch: Batch) -> None:
        """Raises Unavailable, unless the batch is done with."""
        try:
            self._transport = self._transport or self._destination.connect()
            if self._transport.send(batch.body):
                self._refused = True
        except Refused as refusal:
            if isinstance(refusal, TooLarge) and batch.events > 1:
                for half in batch.halves():
                    self._send(half)
            else:
                self._refused = True
                self._backlog.give_up(batch, "refused")
        except Unavailable:
            raise
        except Exception as error:
            raise Unavailable(type(error).__name__) from None
        self._failures = 0
        self._retry_at = 0

    def _back_off(self, error: Unavailable) -> None:
        """A flush shortens the worker's own wait, but never one that the destination asked for."""
        log.warn("Meterline cannot deliver, and will try again: %s", str(error))
        asked = min(error.retry_after_seconds, _MAX_RETRY_AFTER_SECONDS)
        backoff = min(_INTERVAL_SECONDS * 2 ** min(self._failures, 10), _MAX_BACKOFF_SECONDS)
        self._failures += 1
        now = time.monotonic()
        self._retry_at = now + max(asked, backoff * random.Random().uniform(0.5, 1))
        self._hurried_retry_at = now + max(asked, min(_FLUSH_RETRY_SECONDS * self._failures, 0.5))
        self._count_attempt()

    def _count_attempt(self) -> None:
        for flush in self._flushes:
            flush.attempts -= 1
            if flush.attempts <= 0:
                flush.finish(False)
