"""Draws a position in its source, with a caret under the column."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.cells import cell_len

from meterline_cli.locate.sources import Source
from meterline_cli.output import plain

if TYPE_CHECKING:
    from meterline.events import Frame

_LINES_BEFORE = 2


def excerpt(file: str, source: Source, frame: "Frame", function: str | None) -> Iterator[str]:
    """The margin has the source's own line numbers, as the issue's frames do."""
    line, column = frame["line"], frame.get("column")
    heading = f"{file}:{source.file_line(line, column)}"
    if source.written_as:
        heading += f" (line {line}{f', column {column}' if column else ''} of the tool's source)"
    elif column:
        heading += f":{column}"
    yield f"{heading}, in {plain(function)}" if function else heading
    width = len(str(line)) + 2
    for number in range(max(line - _LINES_BEFORE, 1), line + 1):
        yield f"{number:{width}} | {_shown(source.lines[number - 1])}".rstrip()
    if column and column <= len(source.lines[line - 1]) + 1:
        before = _shown(source.lines[line - 1][: column - 1])
        yield f"{'':{width}} | {' ' * cell_len(before)}^"


def _shown(code: str) -> str:
    return plain(code.expandtabs(4))
