"""The work that waits for a writer: bounded, and shared fairly between senders."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from meterline.vocabulary import MAX_BATCH_BYTES

_MAX_SENDER_BYTES = MAX_BATCH_BYTES
_MAX_BYTES = 4 * MAX_BATCH_BYTES


class BusyError(Exception):
    """Too much is waiting already. The same batch can be sent again shortly."""


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


Item = TypeVar("Item", bound=_Sized)


class Backlog(Generic[Item]):
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self._queues: dict[str | None, deque[Item]] = {}
        self._sizes: dict[str | None, int] = {}
        self.closed = False

    @property
    def size(self) -> int:
        return sum(self._sizes.values())

    def add(self, sender: str | None, items: Sequence[Item]) -> None:
        """Raises BusyError, having added nothing, if the sender or the whole is at its limit."""
        with self.changed:
            waiting = self._sizes.get(sender, 0)
            if self.closed or waiting >= _MAX_SENDER_BYTES or self.size >= _MAX_BYTES:
                raise BusyError
            if items:
                self._queues.setdefault(sender, deque()).extend(items)
                self._sizes[sender] = waiting + sum(item.size for item in items)
                self.changed.notify_all()

    def take(self, size: int) -> list[Item]:
        """About this much, an item from each sender in turn. Hold `changed` to call it."""
        taken: list[Item] = []
        while self._queues and size > 0:
            sender = next(iter(self._queues))
            queue, waiting = self._queues.pop(sender), self._sizes.pop(sender)
            taken.append(queue.popleft())
            size -= taken[-1].size
            if queue:
                self._queues[sender], self._sizes[sender] = queue, waiting - taken[-1].size
        return taken

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
