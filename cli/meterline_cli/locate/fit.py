"""Judges whether recorded positions can have come from a source."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from meterline.events import Frame

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_CANNOT_FAIL = (ast.Return, ast.FunctionDef, ast.AsyncFunctionDef)


class Code:
    """A source's syntax. The source is never run."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._broken_line: int | None = None
        self._nodes: list[ast.AST] = []
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse("\n".join(lines))
                compile(tree, "", "exec")
            self._nodes = list(ast.walk(tree))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self._broken_line = getattr(error, "lineno", None) or 1

    def function_at(self, line: int) -> str | None:
        """The innermost function around this line."""
        around = self._functions_at(line)
        return around[-1].name if around else None

    def misfit(self, frames: "Sequence[Frame]", tool: str) -> str | None:
        """Why these positions are not from this source, or None if they can be."""
        length = len(self._lines) - (not self._lines[-1])
        if self._broken_line is not None:
            if [frame["line"] for frame in frames] == [self._broken_line]:
                return None
            return f"the source is not valid Python at its line {self._broken_line}"
        for frame in frames:
            line, column = frame["line"], frame.get("column")
            if line > length:
                return f"the source ends at line {length}, before line {line}"
            starts = set(self._starts(line))
            if not starts:
                return f"nothing that can fail begins on line {line}"
            if column is not None and column not in starts:
                return f"nothing that can fail begins at line {line}, column {column}"
        return self._wrong_entry(frames[0]["line"], tool)

    def _starts(self, line: int) -> Iterator[int]:
        """The columns on this line, in characters from 1, that a traceback can name."""
        encoded = self._lines[line - 1].encode()
        for node in self._nodes:
            offsets = []
            if isinstance(node, ast.stmt | ast.expr | ast.pattern | ast.ExceptHandler):
                if node.lineno == line and not isinstance(node, _CANNOT_FAIL):
                    offsets.append(node.col_offset)
                # In a chain of calls over several lines, Python names the method itself.
                if isinstance(node, ast.Attribute) and node.end_lineno == line != node.lineno:
                    offsets.append((node.end_col_offset or 0) - len(node.attr))
            yield from (len(encoded[:at].decode(errors="replace")) + 1 for at in offsets)

    def _wrong_entry(self, line: int, tool: str) -> str | None:
        """The outermost position is in the tool's function, unless a decorator comes first."""
        around = [function.name for function in self._functions_at(line)]
        is_bare = any(
            isinstance(node, _Function) and node.name == tool and not node.decorator_list
            for node in self._nodes
        )
        if is_bare and around and tool not in around:
            return f"line {line} is in {around[-1]}, not in {tool}"
        return None

    def _functions_at(self, line: int) -> list[_Function]:
        return [
            node
            for node in self._nodes
            if isinstance(node, _Function) and node.lineno <= line <= (node.end_lineno or 0)
        ]
