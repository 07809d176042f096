"""Memory that does not grow with the life of a session or a process."""

from collections import OrderedDict
from typing import TypeVar

V = TypeVar("V")

_REMEMBERED = 10_000


class Recent(OrderedDict[str, V]):
    """A dict that forgets its oldest keys."""

    def __setitem__(self, key: str, value: V) -> None:
        super().__setitem__(key, value)
        if len(self) > _REMEMBERED:
            self.popitem(last=False)
