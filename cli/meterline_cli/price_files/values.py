"""Reads numbers and dates in the one convention that fits a whole file, and never guesses."""

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import product
from typing import TypeVar
from zoneinfo import ZoneInfo

from meterline_cli.price_files.draft import PriceFileError

Value = TypeVar("Value")

_PLAIN_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
)
_DATES = {"dmy": ("%d/%m/%Y", "%d-%m-%Y"), "mdy": ("%m/%d/%Y", "%m-%d-%Y")}
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


@dataclass(frozen=True)
class Conventions:
    """What the user said of the file."""

    zone: ZoneInfo
    decimal: str | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class Cell:
    place: str
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text[:60]!r}"


def read_numbers(cells: Sequence[Cell], conventions: Conventions) -> list[Decimal]:
    readers = {"point": partial(_number, ".", ","), "comma": partial(_number, ",", ".")}
    return _settle(cells, readers, "--decimal", conventions.decimal, "a number such as 2.50")


def read_times(cells: Sequence[Cell], conventions: Conventions) -> list[datetime]:
    readers = {order: partial(_time, order, conventions.zone) for order in _DATES}
    return _settle(
        cells, readers, "--date-order", conventions.date_order, "a date such as 2027-01-31"
    )


def _settle(
    cells: Sequence[Cell],
    readers: Mapping[str, Callable[[str], Value | None]],
    option: str,
    chosen: str | None,
    expected: str,
) -> list[Value]:
    """A cell that only one convention can read, such as 0,5 or 31/01/2027, settles the others."""
    possible = [chosen] if chosen else list(readers)
    settled_by = f"{option} {chosen}"
    readings = {
        text: {name: value for name, read in readers.items() if (value := read(text)) is not None}
        for text in {cell.text for cell in cells}
    }
    for cell in cells:
        found = readings[cell.text]
        fitting = [name for name in possible if name in found]
        if not found:
            raise PriceFileError(f"{cell} is not {expected}")
        if not fitting:
            raise PriceFileError(f"{cell} is written in another way than {settled_by}")
        if fitting != possible:
            possible, settled_by = fitting, str(cell)
    for cell in cells:
        found = readings[cell.text]
        if len({found[name] for name in possible}) > 1:
            either = " or ".join(f"{found[name]} ({option} {name})" for name in possible)
            raise PriceFileError(f"{cell} is ambiguous: it may be {either}")
    return [readings[cell.text][possible[0]] for cell in cells]


def _number(mark: str, separator: str, text: str) -> Decimal | None:
    grouping = rf"[{separator}'\u2019\s]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+"
    parts = re.fullmatch(rf"(-?)({whole})(?:[{mark}]([0-9]*))?([eE][-+]?[0-9]{{1,2}})?", text)
    if not parts or not (parts[2] or parts[3]):
        return None
    return Decimal(f"{parts[1]}{re.sub(grouping, '', parts[2])}.{parts[3] or ''}{parts[4] or ''}")


def _time(order: str, zone: ZoneInfo, text: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    for date, time in product(_DATES[order] + _PLAIN_DATES, _TIMES):
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, date + time).replace(tzinfo=zone)
    return None
