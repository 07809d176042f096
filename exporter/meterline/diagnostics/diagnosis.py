"""Classifies an exception, or checks a classification that was made elsewhere."""

from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any, TypedDict

from meterline.diagnostics.classes import reported_class_name
from meterline.diagnostics.codes import code_and_status, known_code, known_status
from meterline.diagnostics.frames import Source, Step, steps
from meterline.diagnostics.origins import origin
from meterline.vocabulary import MAX_FRAMES, MAX_ID_LENGTH, MAX_POSITION

if TYPE_CHECKING:
    from meterline.events import Frame


class Diagnosis(TypedDict, total=False):
    """All that is ever recorded of an error. It can be sent as JSON."""

    error_class: str
    error_code: str
    http_status: int
    frames: "list[Frame]"


def diagnose(
    error: BaseException | Mapping[str, Any], operation: str = "", source: Source = None
) -> Diagnosis | None:
    """The allowlisted facts of an error, or None for a cancellation, which is no failure.

    `error` is an exception, or a sandbox's diagnosis of one, which is checked and not trusted.
    `source` is the tool's function or the text that it was compiled from. Without it, the tool
    is found in the traceback with the help of `operation`.

    A group counts as one of its exceptions, the same one in whatever order they were raised.
    """
    if isinstance(error, BaseExceptionGroup):
        held = (_single(*leaf, operation, source) for leaf in _leaves(error, []))
        return min(filter(None, held), key=repr, default=None)
    if isinstance(error, BaseException):
        return _single(error, steps(error), operation, source)
    diagnosis, text = allowlisted(error), source if isinstance(source, str) else None
    diagnosis["error_class"] = reported_class_name(diagnosis.get("error_class", ""), text)
    return diagnosis


def allowlisted(facts: Mapping[str, Any]) -> Diagnosis:
    """Those of `facts` that fit a diagnosis. The class's name is held to its syntax only."""
    diagnosis: Diagnosis = {}
    name = facts.get("error_class")
    if type(name) is str and len(name) <= MAX_ID_LENGTH and name.isidentifier():
        diagnosis["error_class"] = name
    if code := known_code(facts.get("error_code")):
        diagnosis["error_code"] = code
    if status := known_status(facts.get("http_status")):
        diagnosis["http_status"] = status
    if isinstance(given := facts.get("frames"), list | tuple) and (frames := list(_frames(given))):
        diagnosis["frames"] = frames[-MAX_FRAMES:]
    return diagnosis


def _single(
    error: BaseException, path: list[Step], operation: str, source: Source
) -> Diagnosis | None:
    if not is_failure(error):
        return None
    error_class, frames = origin(error, path, operation, source)
    diagnosis: Diagnosis = {"error_class": error_class}
    code, status = code_and_status(error)
    if code:
        diagnosis["error_code"] = code
    if status:
        diagnosis["http_status"] = status
    if frames:
        diagnosis["frames"] = [frame.copy() for frame in frames]
    return diagnosis


def is_failure(error: BaseException) -> bool:
    """Cancellations, interrupts and clean exits are not failures."""
    if isinstance(error, SystemExit):
        return bool(error.code)
    return isinstance(error, Exception) and not isinstance(error, CancelledError)


def _leaves(error: BaseException, outer: list[Step]) -> Iterator[tuple[BaseException, list[Step]]]:
    path = outer + steps(error)
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from _leaves(member, path)
    else:
        yield error, path


def _frames(given: list[object] | tuple[object, ...]) -> "Iterator[Frame]":
    for frame in given:
        if isinstance(frame, Mapping) and _is_position(line := frame.get("line", 0)):
            column = frame.get("column")
            yield {"line": line, "column": column} if _is_position(column) else {"line": line}


def _is_position(value: object) -> bool:
    return type(value) is int and 1 <= value <= MAX_POSITION
