"""What a report is known to be missing."""

from datetime import datetime

from pydantic import BaseModel, Field

from meterline.vocabulary import EventKind
from meterline_reports.sightings import Sightings
from meterline_reports.windows import Window
from meterline_store.clock import from_ms
from meterline_store.connection import Store

IN_WINDOW = """project_id = {project:String}
    AND timestamp >= fromUnixTimestamp64Milli({start:Int64})
    AND timestamp < fromUnixTimestamp64Milli({end:Int64})"""


class Completeness(BaseModel):
    dropped: int = Field(description="Events of this kind that exporters gave up in the window")
    dropped_by_reason: dict[str, int]
    rejected: int = Field(description="Lines refused, of this kind or too broken to tell")
    latest_event: datetime | None = Field(description="Of this kind, in or out of the window")


def read_completeness(
    store: Store, project: str, kind: EventKind, window: Window, sightings: Sightings
) -> Completeness:
    rows = store.rows(
        f"""
        SELECT reason AS dropped_for, sum(count) AS events FROM dropped_events FINAL
        WHERE {IN_WINDOW} AND kind = {{kind:String}} GROUP BY reason
        UNION ALL
        SELECT '', count() FROM rejections FINAL
        WHERE {IN_WINDOW} AND kind IN ({{kind:String}}, '')
        """,
        {"project": project, "kind": kind, "start": window.start, "end": window.end},
    )
    dropped = {row["dropped_for"]: row["events"] for row in rows}
    rejected, latest = dropped.pop("", 0), sightings.latest_event(kind)
    return Completeness(
        dropped=sum(dropped.values()),
        dropped_by_reason=dict(sorted(dropped.items())),
        rejected=rejected,
        latest_event=None if latest is None else from_ms(latest),
    )
