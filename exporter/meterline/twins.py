"""Remembers what instrumentation recorded, so that a record by hand or a span adds nothing."""

import sys
from collections import OrderedDict, deque
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from meterline.providers.fields import fields
from meterline.recent import Recent

SPAN_ATTRIBUTE = "meterline.recorded_in"
"""The project in which an exporter records the model call that a span describes."""

_REMEMBERED_CALLS = 4096
_REMEMBERED_ALIKE = 64
_MAX_DEPTH = 16
_RECORDED = "_meterline_recorded"


@dataclass(eq=False, slots=True)
class Seen:
    response_id: str | None
    model: str
    turn: object


class Twins:
    """The latest instrumented calls. Each stands in for one record by hand, and no more.

    A twin has the same usage, and the same response id or, where one has none, the same model
    and turn. Calls that were recorded in the same way are never compared, whatever their ids.
    """

    def __init__(self) -> None:
        self.calls: OrderedDict[Hashable, deque[Seen]] = OrderedDict()
        self._response_ids: Recent[None] = Recent()

    def expect(self, call: Mapping[str, Any], turn: object, *, any_usage: bool) -> Seen:
        """`turn` is None for a call outside any. With `any_usage`, the id alone makes a twin."""
        seen = Seen(call.get("response_id"), call["model"], turn)
        key = seen.response_id if any_usage and seen.response_id else _usage_key(call)
        alike = self.calls.setdefault(key, deque(maxlen=_REMEMBERED_ALIKE))
        alike.append(seen)
        if seen.response_id:
            self._response_ids[seen.response_id] = None
        with suppress(KeyError):
            self.calls.move_to_end(key)
        if len(self.calls) > _REMEMBERED_CALLS:
            self.calls.popitem(last=False)
        return seen

    def has_seen(self, response: object) -> bool:
        """By its id alone, for a response whose caller was spared the chunk with its usage."""
        with suppress(Exception):
            return fields(response).get("id") in self._response_ids
        return False

    def claim(self, call: Mapping[str, Any], turn: object) -> Seen | None:
        """This call, if an instrumented client has already recorded it."""
        if joined := self.calls.get(response_id := call.get("response_id")):
            return joined[-1]
        if not (alike := self.calls.get(_usage_key(call))):
            return None
        for seen in alike.copy():
            if (
                seen.response_id == response_id
                if seen.response_id and response_id
                else seen.turn in (turn, None) and _same_model(seen.model, str(call["model"]))
            ):
                with suppress(ValueError):
                    alike.remove(seen)
                    return seen
        return None


def _usage_key(call: Mapping[str, Any]) -> Hashable:
    return frozenset(item for item in call["usage"].items() if item[1])


def _same_model(reported: str, given: str) -> bool:
    """A response may add a date to the name that was asked for."""
    return reported.startswith(given)


def mark_recorded(error: BaseException, under: str) -> None:
    """`under` is `llm`, or a tool's operation."""
    vars(error)[_RECORDED] = (*vars(error).get(_RECORDED, ()), under)[-8:]


def mark_stream_recorded(request: Any) -> None:
    """For an error that the SDK has yet to raise. It will hold the request, or a copy of it."""
    request.extensions[_RECORDED] = True


def mark_span_recorded(project_id: str) -> None:
    """For the current OpenTelemetry span, in a process that has any."""
    with suppress(Exception):
        if (span := sys.modules["opentelemetry.trace"].get_current_span()).is_recording():
            span.set_attribute(SPAN_ATTRIBUTE, project_id)


def is_recorded(error: object, under: str, depth: int = 0) -> bool:
    """Whether instrumentation has recorded this error, or all that this group holds.

    A framework restates a model call's error as its own, so there the cause counts too.
    """
    if not isinstance(error, BaseException) or depth > _MAX_DEPTH:
        return False
    if under in (own := vars(error)).get(_RECORDED, ()):
        return True
    if isinstance(error, BaseExceptionGroup):
        return all(is_recorded(member, under, depth + 1) for member in error.exceptions)
    return under == "llm" and (
        _RECORDED in getattr(own.get("request"), "extensions", ())
        or is_recorded(error.__cause__, under, depth + 1)
    )
