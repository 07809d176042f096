"""A table as an Excel workbook, written a row at a time."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from tempfile import TemporaryDirectory
from typing import IO, Any

from xlsxwriter import Workbook

from meterline_pricing.money import dollars, picodollars
from meterline_reports.finance.exports.frames import MONEY, frames
from meterline_reports.finance.exports.table import Kind, Table

ROWS_A_SHEET = 2**20 - 1
"""Excel's limit, less the heading. More rows go on more sheets."""

_NUMBER_FORMATS: dict[Kind, str] = {
    # Cents, and as many more digits as it takes for a small cost not to look like none.
    "money": "$#,##0.00##########;-$#,##0.00##########",
    "count": "#,##0",
    "time": "yyyy-mm-dd hh:mm",
    "text": "@",
}
_WIDTHS: dict[Kind, int] = {"text": 26, "json": 60, "money": 22, "time": 17}


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>"):
        # XlsxWriter would take it for XML of its own, unless it is given in pieces.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _write_number(sheet: Any, row: int, column: int, number: str | int) -> None:
    sheet.write_number(row, column, float(number))


_Writer = Callable[[Any, int, int, Any], None]
_WRITERS: dict[Kind, _Writer] = {
    "text": _write_text,
    "json": _write_text,
    "flag": lambda sheet, row, column, flag: sheet.write_boolean(row, column, flag),
    "time": lambda sheet, row, column, time: sheet.write_datetime(
        row, column, datetime.fromisoformat(time).replace(tzinfo=None)
    ),
}


def write_workbook(table: Table, file: IO[bytes]) -> None:
    """A cell holds 15 digits, so the last sheet gives each exact total as text."""
    with TemporaryDirectory(prefix="meterline-") as folder:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        totals = _write_rows(book, table)
        _write_about(book, table, totals)
        book.close()


def _write_rows(book: Any, table: Table) -> Counter[str]:
    writers: list[_Writer] = [_WRITERS.get(kind, _write_number) for kind in table.kinds.values()]
    money = [name for name, kind in table.kinds.items() if kind == "money"]
    totals: Counter[str] = Counter()
    sheet, place = _add_sheet(book, table), 0
    for frame in frames(table):
        totals.update({name: picodollars(str(frame[name].cast(MONEY).sum())) for name in money})
        for row in frame.iter_rows():
            if place == ROWS_A_SHEET:
                sheet, place = _add_sheet(book, table), 0
            place += 1
            for column, value in enumerate(row):
                if value is not None:
                    writers[column](sheet, place, column, value)
        sheet.autofilter(0, 0, place, len(writers) - 1)
    return totals


def _add_sheet(book: Any, table: Table) -> Any:
    earlier = len(book.worksheets())
    sheet = book.add_worksheet(f"Rows {earlier + 1}" if earlier else "Rows")
    heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEF1F5"})
    for column, (name, kind) in enumerate(table.kinds.items()):
        style = book.add_format({"num_format": _NUMBER_FORMATS.get(kind, "General")})
        sheet.set_column(column, column, max(_WIDTHS.get(kind, 14), len(name) + 4), style)
        sheet.write_string(0, column, name, heading)
    sheet.freeze_panes(1, 0)
    return sheet


def _write_about(book: Any, table: Table, totals: Mapping[str, int]) -> None:
    window = table.window
    facts = {
        "Report": table.title,
        "From": window.local(window.start).isoformat(),
        "Until": window.local(window.end).isoformat(),
        "Time zone": window.zone.key,
        **table.about,
        **{f"Exact total of {name}, USD": dollars(total) for name, total in totals.items()},
    }
    sheet = book.add_worksheet("About")
    sheet.set_column(0, 0, 36, book.add_format({"bold": True}))
    sheet.set_column(1, 1, 48)
    for place, fact in enumerate(facts.items()):
        for column, text in enumerate(fact):
            _write_text(sheet, place, column, text)
