"""A table as polars frames, and the two formats that polars writes."""

from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import orjson
import polars as pl

from meterline_reports.finance.exports.table import UNPRICED_COUNTS, Kind, Table

MONEY = pl.Decimal(38, 12)

_TYPES: dict[Kind, pl.DataType] = {"count": pl.Int64(), "flag": pl.Boolean()}
_AS_TEXT: dict[Kind, Callable[[Any], str]] = {
    "time": datetime.isoformat,
    "quantity": lambda quantity: f"{Decimal(str(quantity)):f}",
    "json": lambda value: orjson.dumps(value).decode(),
}
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def frames(table: Table) -> Iterator[pl.DataFrame]:
    """At least one. Money and quantities are still text, with the digits that the API gives.

    A cost of zero is left empty where it only stands for usage that has no price.
    """
    kinds = table.kinds
    schema = {name: _TYPES.get(kind, pl.String()) for name, kind in kinds.items()}
    unknown_costs = [
        pl.when((pl.col(cost) != "0") | (pl.col(count) == 0)).then(cost)
        for cost, count in UNPRICED_COUNTS.items()
        if cost in kinds
    ]
    yield pl.DataFrame(schema=schema)
    for block in table.blocks:
        columns = {name: [row[name] for row in block] for name in kinds}
        for name, kind in kinds.items():
            if kind in _AS_TEXT:
                columns[name] = list(map(_AS_TEXT[kind], columns[name]))
        yield pl.DataFrame(columns, schema).with_columns(unknown_costs)


def write_csv(table: Table, file: IO[bytes]) -> None:
    """A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    as_text = _columns(table, "text").str.replace(_FORMULA, "'${1}")
    for place, frame in enumerate(frames(table)):
        frame.with_columns(as_text).write_csv(file, include_header=not place)


def write_parquet(table: Table, file: IO[bytes]) -> None:
    """Polars cannot append to a Parquet file, so the blocks wait on disk and are streamed in."""
    typed = [
        _columns(table, "money").cast(MONEY),
        _columns(table, "quantity").cast(pl.Decimal(38, 6)),
        _columns(table, "time").str.to_datetime("%+", time_unit="ms", time_zone="UTC"),
    ]
    with TemporaryDirectory(prefix="meterline-") as folder:
        parts = []
        for place, frame in enumerate(frames(table)):
            parts.append(Path(folder, f"{place}.arrow"))
            frame.with_columns(typed).write_ipc(parts[-1], compression="lz4")
        pl.scan_ipc(parts, glob=False).sink_parquet(file)


def _columns(table: Table, wanted: Kind) -> pl.Expr:
    return pl.nth([place for place, kind in enumerate(table.kinds.values()) if kind == wanted])
