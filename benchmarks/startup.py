"""From the start of a process until it is of use."""

import statistics
import tempfile
import time

from benchmarks.figures import Figure
from benchmarks.timing import median_ms
from tests.command import meterline, serve


def run(seed: int, large: bool) -> list[Figure]:
    first, again = zip(*(_starts() for _ in range(3)), strict=True)
    return [
        Figure(
            "meterline --help", median_ms(lambda: meterline("--help"), 9), "ms", target="500 ms"
        ),
        Figure("serve until ready, first start", statistics.median(first), "ms", target="4,000 ms"),
        Figure("serve until ready, restart", statistics.median(again), "ms", target="4,000 ms"),
    ]


def _starts():
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            began = time.perf_counter()
            with serve(folder) as server:
                server.http.get("/readyz").raise_for_status()
                yield 1000 * (time.perf_counter() - began)
