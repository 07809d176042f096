"""Positions in the one source that defines a tool."""

import dis
import functools
import inspect
import itertools
import linecache
import os
import re
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import TYPE_CHECKING, Any

from meterline.vocabulary import MAX_FRAMES

if TYPE_CHECKING:
    from meterline.events import Frame

Source = str | Callable[..., Any] | None
"""A tool's function, or the text that a runtime compiled it from."""

Step = TracebackType
"""One entry of a traceback."""

_LIBRARY_PREFIXES = (
    os.path.dirname(inspect.__file__) + os.sep,
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    "<frozen ",
)


def steps(error: BaseException) -> list[Step]:
    """The error's traceback, outermost first."""
    path = []
    step = error.__traceback__
    while step is not None:
        path.append(step)
        step = step.tb_next
    return path


def definition(source: Source) -> str | CodeType | None:
    """The tool's text, or the code of its function."""
    if source is None or isinstance(source, str):
        return source
    while isinstance(source, functools.partial):
        source = source.func
    return getattr(inspect.unwrap(source), "__code__", None)


def tool_steps(path: list[Step], operation: str, source: str | CodeType | None) -> list[Step]:
    """The steps in the tool's own source, from where it was entered."""
    entry = _entry(path, operation, source)
    if entry is None:
        return []
    first = path[entry].tb_frame
    filename, namespace = first.f_code.co_filename, first.f_globals
    # Every string that is compiled without a name is "<string>", hence the further conditions.
    return [
        step
        for step in path[entry:]
        if (frame := step.tb_frame).f_globals is namespace
        and frame.f_code.co_filename == filename
        and (frame is first or frame.f_code.co_name != "<module>")
    ]


def positions(error: BaseException, in_tool: list[Step], text: str | None) -> "list[Frame]":
    """Lines and columns from 1, outermost first, the same at any depth of recursion."""
    if isinstance(error, SyntaxError) and text is not None and not in_tool:
        return _syntax_position(error)
    if isinstance(error, RecursionError):
        # Where the stack runs out depends on how deep the caller was.
        in_tool = in_tool[:1]
    latest: dict[int, Step] = {}
    for step in in_tool:
        function = id(step.tb_frame.f_code)
        while function in latest:
            latest.popitem()
        latest[function] = step
    return [
        _position(step.tb_frame.f_code, step.tb_lasti, step.tb_lineno, text)
        for step in list(latest.values())[-MAX_FRAMES:]
        if step.tb_lineno
    ]


def _entry(path: list[Step], operation: str, source: str | CodeType | None) -> int | None:
    """The index of the step that enters the tool: by the first of these tests that any passes."""
    frames = [step.tb_frame for step in path]
    function = operation.rpartition(".")[2]
    tests: tuple[Callable[[FrameType], bool], ...]
    if isinstance(source, str):
        tests = (lambda f: f.f_code.co_name == function and _is_compiled(f), _is_compiled)
    elif source is not None:
        tests = (lambda f: f.f_code is source,)
    else:
        tests = (
            lambda f: f.f_code.co_name == function and _is_compiled(f),
            lambda f: f.f_code.co_name == function and not _is_library(f.f_code.co_filename),
            _is_compiled,
            lambda f: f is not frames[0] and not _is_library(f.f_code.co_filename),
            lambda f: not _is_library(f.f_code.co_filename),
            lambda f: f.f_code.co_name == function,
        )
    for test in tests:
        for index, frame in enumerate(frames):
            if test(frame):
                return index
    return None


def _is_compiled(frame: FrameType) -> bool:
    """Whether the code came from a string. Generated methods, as of a dataclass, do not count."""
    code, namespace = frame.f_code, frame.f_globals
    imported = code.co_filename == namespace.get("__file__") and namespace.get("__loader__")
    return not (imported or code.co_name.startswith("__") or _is_library(code.co_filename))


@functools.lru_cache(maxsize=1024)
def _is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARY_PREFIXES) or "-packages" + os.sep in filename


@functools.lru_cache(maxsize=4096)
def _position(code: CodeType, instruction: int, line: int, text: str | None) -> "Frame":
    """Python counts columns in UTF-8 bytes. A column that cannot be converted is left out."""
    places = itertools.islice(code.co_positions(), max(instruction, 0) // 2, None)
    offset = next(places, (None,) * 4)[2]
    if offset is None:
        return {"line": line}
    lines = linecache.getlines(code.co_filename) if text is None else re.split(r"\r\n?|\n", text)
    if line <= len(lines):
        before = lines[line - 1].encode(errors="replace")[:offset]
        return {"line": line, "column": len(before.decode(errors="replace")) + 1}
    if _follows_wide_text(code, line, offset):
        return {"line": line}
    return {"line": line, "column": offset + 1}


def _follows_wide_text(code: CodeType, line: int, offset: int) -> bool:
    """Whether a name or a constant that is not ASCII may stand before the offset on its line."""
    return any(
        (place := instruction.positions) is not None
        and (place.lineno or 0, place.col_offset or 0) < (line, offset)
        and (place.end_lineno or 0) >= line
        and not isinstance(instruction.argval, CodeType)
        and not repr(instruction.argval).isascii()
        for instruction in dis.get_instructions(code)
    )


def _syntax_position(error: SyntaxError) -> "list[Frame]":
    """Where a tool's text does not compile. Python gives this column in characters."""
    line, column = error.lineno, error.offset
    if type(line) is not int or line < 1:
        return []
    return [{"line": line, "column": column if type(column) is int and column > 0 else 1}]
