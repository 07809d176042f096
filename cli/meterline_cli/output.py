"""Prints answers as tables or JSON. Names come from users, so they are shown, never obeyed."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

_FIGURE = re.compile(r"-?[\d,.]*|unpriced")
_UNPRICED_COUNTS = {
    "cost": "unpriced_calls",
    "list_cost": "unpriced_calls",
    "spent": "unpriced_calls",
    "previous_cost": "previous_unpriced_calls",
    "current_cost": "current_unpriced_calls",
}


def plain(value: object) -> str:
    """A value as one line, with control characters spelled out."""
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:,}"
        case list():
            return ", ".join(plain(each) for each in value)
        case dict():
            return ", ".join(f"{plain(key)} {plain(each)}" for key, each in value.items())
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def print_json(answer: object) -> None:
    print(json.dumps(answer, indent=2))


def print_table(
    rows: Sequence[Mapping[str, Any]],
    totals: Mapping[str, Any] | None = None,
    empty: str = "Nothing to show.",
    columns: Iterable[str] = (),
) -> None:
    """By default, the columns are the first row's keys."""
    if not rows:
        print(empty)
        return
    names = list(columns or rows[0])
    rows, totals = [_mark_unpriced(row) for row in rows], totals and _mark_unpriced(totals)
    if totals is not None:
        rows.append(dict.fromkeys(names, "") | {names[0]: "total"} | dict(totals))
    table = Table(box=None, pad_edge=False)
    cells = []
    for name in names:
        heading, texts = plain(name), [plain(row.get(name)) for row in rows]
        if all(map(_FIGURE.fullmatch, texts)):
            table.add_column(Text(heading, justify="right"), no_wrap=True)
            cells.append(_by_decimal_point(texts, len(heading)))
        else:
            table.add_column(Text(heading), overflow="fold")
            cells.append(texts)
    for line in zip(*cells, strict=True):
        table.add_row(*map(Text, line))
    if totals is not None:
        table.rows[-1].style = "bold"
    # Into a pipe, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def _by_decimal_point(figures: Sequence[str], least_width: int) -> list[str]:
    """Exact amounts differ in their number of decimals, and are compared by eye."""
    decimals = [len(f) - f.index(".") if "." in f else 0 for f in figures]
    most = max(decimals)
    padded = [
        figure if figure.isalpha() else figure + " " * (most - own)
        for figure, own in zip(figures, decimals, strict=True)
    ]
    width = max(least_width, *map(len, padded))
    return [figure.rjust(width) for figure in padded]


def _mark_unpriced(row: Mapping[str, Any]) -> dict[str, Any]:
    """A cost of zero that only stands for usage with no price must not read as free."""
    unknown = (c for c, calls in _UNPRICED_COUNTS.items() if row.get(c) == "0" and row.get(calls))
    return {**row, **dict.fromkeys(unknown, "unpriced")}


def print_notes(notes: Iterable[str]) -> None:
    sys.stdout.flush()
    for note in notes:
        print(note, file=sys.stderr)


def completeness_notes(completeness: Mapping[str, Any]) -> list[str]:
    return [
        f"Incomplete: {completeness[name]:,} events were {name} {by}."
        for name, by in (("dropped", "by exporters"), ("rejected", "by the ingester"))
        if completeness[name]
    ]
