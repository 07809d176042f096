"""Turns queued events into batches, which gives each event the id that it keeps."""

import functools
import gzip
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson

from meterline.delivery.queue import BATCH_EVENTS, Drops, EventQueue
from meterline.labels import Fields
from meterline.usage import usage_fields
from meterline.vocabulary import EventKind

_BATCH_BYTES = 4 * 2**20
"""Before compression. Even so it is well within Pub/Sub's 10 MB."""

_compress = functools.partial(gzip.compress, compresslevel=1, mtime=0)
_JSON_LINE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


@dataclass(frozen=True, eq=False)
class Batch:
    """Gzipped JSON Lines, all of one type."""

    kind: str
    events: int
    body: bytes

    @classmethod
    def of(cls, kind: str, lines: list[bytes]) -> "Batch":
        return cls(kind, len(lines), _compress(b"".join(lines)))

    def halves(self) -> tuple["Batch", "Batch"]:
        lines = gzip.decompress(self.body).splitlines(keepends=True)
        middle = len(lines) // 2
        return Batch.of(self.kind, lines[:middle]), Batch.of(self.kind, lines[middle:])


def footprint(size: int) -> int:
    """What a batch takes of a budget: at least a disk block, which also bounds their number."""
    return max(size, 4096)


class Encoder:
    """For one process. Ids are a random prefix and a counter, which the store compresses well."""

    def __init__(self, project_id: str, queue: EventQueue) -> None:
        self._project_id = project_id
        self._queue = queue
        self.invalid = Counter[EventKind]()
        prefix = os.urandom(10).hex()
        self._ids = map(f"{prefix}-%x".__mod__, itertools.count())

    def batches(self, kind: EventKind, count: int) -> Iterator[Batch]:
        """Takes `count` events of a kind from the queue."""
        remaining = iter(range(count))
        while batch := self._batch(kind, remaining):
            yield batch

    def drop_report(self, drops: Drops) -> Batch:
        lines = [
            self._line("dropped", since, {}, {"kind": kind, "reason": reason, "count": count})
            for (kind, reason), (since, count) in drops.items()
        ]
        return Batch.of("dropped", lines)

    def _batch(self, kind: EventKind, remaining: Iterator[int]) -> Batch | None:
        lane = self._queue.lanes[kind]
        # Not a list of lines: orjson leaves kilobytes of spare room in each.
        text, events = bytearray(), 0
        for _ in remaining:
            at, labels, fields = lane.popleft()
            try:
                own = usage_fields(fields) if kind == "usage" else fields
                text += self._line(kind, at, labels, own)
            except Exception:
                self.invalid[kind] += 1
                continue
            events += 1
            if len(text) >= _BATCH_BYTES or events == BATCH_EVENTS:
                break
        return Batch(kind, events, _compress(text)) if events else None

    def _line(self, kind: str, at: float, labels: Fields, fields: Mapping[str, Any]) -> bytes:
        event = {
            "type": kind,
            "event_id": next(self._ids),
            "timestamp": datetime.fromtimestamp(at, UTC),
            "project_id": self._project_id,
            **labels,
            **fields,
        }
        return orjson.dumps(event, option=_JSON_LINE)
