"""The ingester's metrics. No label comes from an event but its kind."""

from collections.abc import Mapping, Sequence

from meterline_store.connection import Row
from meterline_store.telemetry import SECONDS, meter

_stored = meter.create_counter("meterline.ingest.events", description="Redeliveries included")
_rejected = meter.create_counter("meterline.ingest.rejections")
_dropped = meter.create_counter("meterline.exporter.drops", description="As exporters report them")
lag = meter.create_histogram(
    "meterline.ingest.lag",
    "s",
    "From a batch's publication or arrival until it is stored",
    explicit_bucket_boundaries_advisory=SECONDS,
)


def count_written(events: Mapping[str, Sequence[Row]], rejections: Sequence[Row]) -> None:
    for kind, rows in events.items():
        _stored.add(len(rows), {"kind": kind})
    for row in events.get("dropped", ()):
        _dropped.add(row["count"], {"kind": row["kind"]})
    _rejected.add(len(rejections))
