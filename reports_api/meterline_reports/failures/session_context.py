"""A session's failures, in the order in which they happened."""

from pydantic import BaseModel, Field

from meterline_reports.failures.models import PAGE, Occurrence, Offset
from meterline_reports.failures.selection import Selection
from meterline_reports.windows import WindowQuery
from meterline_store.connection import Store
from meterline_store.datasets import FAILURE_RETENTION


class SessionQuery(WindowQuery):
    session: str = Field(min_length=1, description="A session's id")
    offset: Offset = 0


class SessionContext(BaseModel):
    events: list[Occurrence] = Field(description=f"Up to {PAGE}, oldest first")
    has_more: bool


def session_context(store: Store, project: str, query: SessionQuery) -> SessionContext:
    """By default, over all the time that failures are kept. Raises RefusalError."""
    selection = Selection(store, project, query.window(FAILURE_RETENTION))
    selection.keep("session_id", [query.session])
    events = selection.occurrences(query.offset, newest_first=False)
    return SessionContext.model_construct(events=events[:PAGE], has_more=len(events) > PAGE)
