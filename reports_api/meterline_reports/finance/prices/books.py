"""Reads and writes a project's price book. Every version is kept, with its author."""

from datetime import datetime

from pydantic import BaseModel, Field

from meterline_pricing.book import PriceBook
from meterline_reports.errors import NotFoundError
from meterline_store.clock import from_ms, now_us
from meterline_store.connection import Row, Store

_LISTED_CHANGES = 1000


class Change(BaseModel):
    version: int | None = None
    changed_by: str | None = Field(None, description="The name of the token that set it")
    changed_at: datetime | None = None


class StoredBook(Change, PriceBook):
    """Who changed it and when is ignored in a request, so an answer can be edited and sent back."""


def read_book(store: Store, project: str, version: int | None = None) -> StoredBook:
    """The book in force, which is empty until one is set, or an earlier version."""
    rows = store.rows(
        """
        SELECT version, changed_by, book FROM price_books
        WHERE project_id = {project:String} AND {version:UInt64} IN (0, version)
        ORDER BY version DESC LIMIT 1
        """,
        {"project": project, "version": version or 0},
    )
    for row in rows:
        return _stored(row)
    if version:
        raise NotFoundError("the project's price book has no such version")
    return StoredBook()


def write_book(store: Store, project: str, book: PriceBook, author: str) -> StoredBook:
    """Replaces the whole book. Calls that are stored already keep their cost."""
    latest = max((change.version or 0 for change in read_changes(store, project)), default=0)
    row = {
        "project_id": project,
        # Above the version in force, even if another process's clock is ahead of this one's.
        "version": max(now_us(), latest + 1),
        "changed_by": author,
        "book": book.model_dump_json(include=set(PriceBook.model_fields)),
    }
    store.insert("price_books", [row])
    return _stored(row)


def read_changes(store: Store, project: str) -> list[Change]:
    """Newest first."""
    rows = store.rows(
        "SELECT version, changed_by FROM price_books WHERE project_id = {project:String}"
        f" ORDER BY version DESC LIMIT {_LISTED_CHANGES}",
        {"project": project},
    )
    return [_change(row) for row in rows]


def _change(row: Row) -> Change:
    version = row["version"]
    return Change(
        version=version, changed_by=row["changed_by"], changed_at=from_ms(version // 1000)
    )


def _stored(row: Row) -> StoredBook:
    return StoredBook.model_validate_json(row["book"]).model_copy(update=dict(_change(row)))
