"""Sorting and paging, as the URL asks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal

from fastapi import Query

from meterline_reports.errors import RefusalError

ROWS = 50

PageNumber = Annotated[int, Query(ge=1, le=10**6)]
Order = Literal["asc", "desc"]
AnyRow = Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    rows: Sequence[object]
    page: int
    has_more: bool
    size: int = ROWS
    sort: str | None = None
    order: Order = "desc"

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size


def paging(page: int) -> dict[str, Any]:
    return {"offset": (page - 1) * ROWS, "limit": ROWS}


def one_page(rows: Sequence[object], page: int, **sorted_by: Any) -> Table:
    return Table(rows[(page - 1) * ROWS : page * ROWS], page, len(rows) > page * ROWS, **sorted_by)


def sorted_page(
    rows: Sequence[AnyRow], figures: Sequence[str], sort: str, order: Order, page: int
) -> Table:
    """`sort` is one of the figures, or `name`."""
    if sort not in (*figures, "name"):
        raise RefusalError(f"sort: must be one of name, {', '.join(figures)}")
    ordered = sorted(
        rows,
        key=lambda row: row[sort].casefold() if sort == "name" else Decimal(row[sort]),
        reverse=order == "desc",
    )
    return one_page(ordered, page, sort=sort, order=order)
