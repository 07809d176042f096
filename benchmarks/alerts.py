"""From an event to its webhook, and how well spikes are told from simulated steady traffic."""

import contextlib
import random
import statistics
import tempfile
import time
from datetime import UTC, datetime

from benchmarks.figures import Figure
from tests.alerts.receiver import Receiver
from tests.alerts.simulation import RHYTHMS, Traffic
from tests.command import serve
from tests.service import eventually, failure, ok

TRAFFIC = ((1, 1), (5, 1), (10, 1), (15, 3))
"""Events a minute, and how many come together.

At night the first falls below the rate at which a tenfold jump can be told; the others do not.
"""
JUMPS = 200


def run(seed: int, large: bool) -> list[Figure]:
    return [*_latency(seed, 20 if large else 5), *_spikes(seed, 8 if large else 2)]


def _latency(seed, trials):
    rng, figures = random.Random(seed), []
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(folder) as server,
        contextlib.closing(Receiver()) as receiver,
    ):
        ok(server.http.put("/alerts/destinations/b", json={"type": "webhook", "url": receiver.url}))
        for kind, outcome, count in (("new issue", "failed", 1), ("spike", "retry", 200)):
            seconds = []
            for trial in range(trials):
                # Or each trial would meet the worker at the same point of its round.
                time.sleep(rng.random())
                events = [failure(datetime.now(UTC), outcome=outcome) for _ in range(count)]
                sent = time.monotonic()
                server.project(f"{outcome}-{trial}").send(*events)
                seconds.append(eventually(lambda: receiver.received).pop().at - sent)
            what = f"Event to webhook, {kind}"
            figures += [
                Figure(f"{what}, median", statistics.median(seconds), "s"),
                Figure(f"{what}, slowest", max(seconds), "s", target="under 10 s"),
            ]
    return figures


def _spikes(seed, weeks):
    for rhythm in RHYTHMS:
        for rate, clump in TRAFFIC:
            traffic = Traffic(seed, rate, rhythm, clump, weeks)
            name = f"{rhythm} rhythm, {rate} a minute" + f" in clumps of {clump}" * (clump > 1)
            minutes = [traffic.minutes_to_catch() or float("inf") for _ in range(JUMPS)]
            false, late = traffic.false_alerts() / weeks, sum(m > 5 for m in minutes) / JUMPS
            yield Figure(f"False spikes, {name}", false, "a week", target="under 1")
            yield Figure(f"Tenfold jump caught, median, {name}", statistics.median(minutes), "min")
            yield Figure(f"Tenfold jumps not caught in 5 minutes, {name}", 100 * late, "%")
