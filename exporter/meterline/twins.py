"""Remembers what instrumented clients recorded, so that recording it by hand adds nothing."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_REMEMBERED_CALLS = 1024
_RECORDED = "_meterline_recorded"


class Twins:
    """The latest instrumented calls. Each stands in for one record by hand, and no more.

    A twin has the same usage, and the same response id or, where one has none, the same turn.
    Calls that were recorded in the same way are never compared, whatever their ids.
    """

    def __init__(self) -> None:
        self.calls: deque[tuple[Mapping[str, Any], object]] = deque(maxlen=_REMEMBERED_CALLS)

    def expect(self, call: Mapping[str, Any], turn: object) -> None:
        self.calls.append((call, turn))

    def claim(self, call: Mapping[str, Any], turn: object) -> bool:
        """Whether an instrumented client has already recorded this call."""
        usage = {usage_type: count for usage_type, count in call["usage"].items() if count}
        response_id = call.get("response_id")
        for entry in reversed(self.calls.copy()):
            seen, seen_in = entry
            if seen["usage"] == usage:
                seen_id = seen.get("response_id")
                if seen_id == response_id if seen_id and response_id else seen_in is turn:
                    with suppress(ValueError):
                        self.calls.remove(entry)
                        return True
        return False


def mark_recorded(error: BaseException) -> None:
    vars(error)[_RECORDED] = True


def is_recorded(error: object) -> bool:
    """Whether an instrumented client has recorded this error, or all that this group holds."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_recorded, error.exceptions))
    return isinstance(error, BaseException) and _RECORDED in vars(error)
