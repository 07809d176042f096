"""Meterline's own spans and timings. They go nowhere unless the process has set up an SDK."""

import contextlib
import time
from collections.abc import Iterator

from opentelemetry import metrics, trace

meter = metrics.get_meter("meterline")
_tracer = trace.get_tracer("meterline")

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 300, 3600)
"""The bounds of a histogram's buckets."""

_duration = meter.create_histogram(
    "meterline.operation.duration", "s", explicit_bucket_boundaries_advisory=SECONDS
)


@contextlib.contextmanager
def operation(name: str) -> Iterator[None]:
    """Of an error only the class is kept: a message may quote an event."""
    began, attributes = time.monotonic(), {"operation": name}
    with _tracer.start_as_current_span(
        name, record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            yield
        except Exception as error:
            attributes["error.type"] = type(error).__name__
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
        finally:
            _duration.record(time.monotonic() - began, attributes)
