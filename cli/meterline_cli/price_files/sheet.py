"""A price book in CSV: a row for each model and date, and a column for each usage type."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from meterline_cli.price_files.draft import Draft, PriceFileError
from meterline_cli.price_files.values import Cell, Conventions, read_numbers, read_times
from meterline_pricing.usage_types import BUILT_IN_TYPES, is_tokens

_NAMES = ("provider", "model", "service_tier")
_PERCENTAGES = {"discount_percent": "discounts", "surcharge_percent": "surcharges"}
_FIELDS = {*_NAMES, "from", "above_prompt_tokens", *_PERCENTAGES}
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "description"}
_UNITS = ("per_million", "per_unit")
_DOLLARS = re.compile(r"^(US\$|USD|\$)\s*|\s*(US\$|USD|\$)$")
_MOST_TITLE_ROWS = 50

_Rows = Iterator[tuple[int, list[str]]]


def read_sheet(text: str, conventions: Conventions) -> Draft:
    columns, below = _find_heading(text)
    rows: dict[str, dict[str, Any]] = {
        f"row {number}": fields
        for number, cells in below
        if (fields := _fields(number, columns, cells))
    }
    if not rows:
        raise PriceFileError("there are no rows below the heading")
    filled = [(place, name) for place, row in rows.items() for name in row if name not in _NAMES]
    for read, keys in (
        (read_times, [key for key in filled if key[1] == "from"]),
        (read_numbers, [key for key in filled if key[1] != "from"]),
    ):
        cells = [Cell(f"{place}, {name}", _bare(name, rows[place][name])) for place, name in keys]
        for (place, name), value in zip(keys, read(cells, conventions), strict=True):
            rows[place][name] = value
    draft = Draft()
    for place, row in rows.items():
        section, entry = _entry(place, row)
        entries = draft.book.setdefault(section, [])
        draft.places[f"{section}.{len(entries)}"] = place
        entries.append(entry)
    return draft


def _find_heading(text: str) -> tuple[list[str | None], _Rows]:
    """The first row with a `provider` column also shows which character parts the cells."""
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        for number, cells in rows:
            if len(cells) > 1 and "provider" in map(str.lower, cells):
                columns = [_column(number, cell) for cell in cells]
                if twice := [n for n in columns if n and columns.count(n) > 1]:
                    raise PriceFileError(f"row {number}: two columns are named {twice[0]}")
                return columns, (row for row in rows if row[1] != cells)
            if number > _MOST_TITLE_ROWS:
                break
    raise PriceFileError("no row is a heading such as: provider,model,from,input_tokens")


def _rows(text: str, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise PriceFileError(f"line {reader.line_num}: {error}") from None


def _column(number: int, heading: str) -> str | None:
    """A field, or `UNIT.TYPE`. It is empty for a column with no heading, and None for remarks."""
    name = re.sub(r"[\s-]+", "_", heading.lower())
    if name in _REMARKS:
        return None
    if not name or name in _FIELDS:
        return name
    if name in BUILT_IN_TYPES:
        return f"{'per_million' if is_tokens(name) else 'per_unit'}.{name}"
    # A type of the user's own keeps its capitals, unless the whole heading has been restyled.
    for spelling in (heading, name):
        unit, _, usage_type = spelling.partition(".")
        if unit in _UNITS and usage_type:
            return spelling
    raise PriceFileError(
        f"row {number}: the column {heading[:60]!r} is not a field or a built-in usage type such "
        "as input_tokens; head a type of your own per_million.TYPE or per_unit.TYPE"
    )


def _fields(number: int, columns: list[str | None], cells: list[str]) -> dict[str, str]:
    fields = {name: cell for name, cell in zip(columns, cells, strict=False) if cell}
    if any(cells) and (len(cells) > len(columns) or "" in fields):
        raise PriceFileError(
            f"row {number} has a cell with no heading; does a number hold a comma without quotes?"
        )
    return {name: cell for name, cell in fields.items() if name}


def _bare(column: str, cell: str) -> str:
    """Without the sign of the one unit that the column can be in."""
    if column in _PERCENTAGES:
        return cell.removesuffix("%").rstrip()
    return _DOLLARS.sub("", cell) if column.startswith(_UNITS) else cell


def _entry(place: str, row: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    for column, section in _PERCENTAGES.items():
        if column in row:
            allowed = {column, "from", *["provider"] * (section == "discounts")}
            if others := sorted(row.keys() - allowed):
                raise PriceFileError(f"{place}: a row with {column} must leave {others[0]} empty")
            return section, {"percent": row.pop(column), **row}
    entry: dict[str, Any] = {}
    for column, value in sorted(row.items()):
        unit, _, usage_type = column.partition(".")
        if usage_type:
            entry.setdefault(unit, {})[usage_type] = value
        else:
            entry[column] = value
    return "prices", entry
