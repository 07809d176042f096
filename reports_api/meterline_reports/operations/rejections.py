"""What the ingester refused, by reason and field. It kept none of the content."""

from datetime import datetime

from pydantic import BaseModel, Field

from meterline_reports.completeness import IN_WINDOW
from meterline_reports.windows import WindowQuery
from meterline_store.clock import DAY, from_ms
from meterline_store.connection import Store

_MOST = 1000


class RejectionCount(BaseModel):
    kind: str | None = Field(description="Null where the line was too broken to tell")
    field: str | None
    reason: str
    count: int
    latest: datetime


class Rejections(BaseModel):
    rejections: list[RejectionCount]


def read_rejections(store: Store, project: str, query: WindowQuery) -> Rejections:
    """The empty project has those whose project could not be told."""
    window = query.window(30 * DAY)
    rows = store.rows(
        f"""
        SELECT nullIf(kind, '') AS kind, nullIf(field, '') AS field, reason, count() AS count,
            toUnixTimestamp64Milli(max(timestamp)) AS latest
        FROM rejections FINAL WHERE {IN_WINDOW}
        GROUP BY ALL ORDER BY count DESC, kind, field, reason LIMIT {_MOST}
        """,
        {"project": project, "start": window.start, "end": window.end},
    )
    return Rejections(
        rejections=[RejectionCount(**row | {"latest": from_ms(row["latest"])}) for row in rows]
    )
