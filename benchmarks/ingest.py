"""Events a second until they are durable and visible, by each way in."""

import contextlib
import gzip
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import clickhouse_connect
import urllib3
from google.cloud import pubsub_v1

from benchmarks.figures import Figure
from benchmarks.timing import seconds
from benchmarks.traffic import PROJECT, Traffic, batches
from tests.command import meterline, serve
from tests.pubsub_emulator import Emulator, emulator_path
from tests.service import ADMIN_TOKEN, bearer, eventually

REQUEST, MESSAGE = 20_000, 2000
SMALL_SENDERS, SMALL_REQUEST = 200, 10
_BARE = "ClickHouse's bare insert"
_BARE_TABLE = """
    CREATE TABLE bare (
        type LowCardinality(String), event_id String, timestamp DateTime64(3, 'UTC'),
        project_id LowCardinality(String), agent_id LowCardinality(String),
        agent_name LowCardinality(String), agent_version LowCardinality(String),
        session_id String, participant_name String, provider LowCardinality(String),
        model LowCardinality(String), usage Map(LowCardinality(String), UInt64),
        response_id String, annotations Map(LowCardinality(String), String))
    ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(timestamp)
    ORDER BY (project_id, timestamp, event_id)"""
_PUBSUB = {
    "pubsub_topic": "projects/bench/topics/events",
    "pubsub_subscription": "projects/bench/subscriptions/events",
}


def run(seed: int, large: bool) -> list[Figure]:
    count = 2_000_000 if large else 400_000
    lines = list(Traffic(seed).calls(count, timedelta(seconds=count / 5000)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bare = count / _bare(folder / "bare", lines)
        http = count / _http(folder / "http", lines)
        figures = [
            Figure("Ingest over HTTP", http, "events/s", bare, _BARE, "0.6"),
            Figure("meterline import", count / _import(folder, lines), "events/s", bare, _BARE),
        ]
        if emulator_path():
            backlog = "Ingest from a Pub/Sub backlog"
            rate = _pubsub(folder / "pubsub", lines, MESSAGE)
            of_small = _pubsub(folder / "pubsub-small", lines[:200_000], SMALL_REQUEST)
            figures += [
                Figure(backlog, rate, "events/s", http, "HTTP", "0.7"),
                Figure(f"{backlog}, {SMALL_REQUEST} events a message", of_small, "events/s"),
            ]
        return figures + _small_senders(folder / "small", seed, 100 if large else 25)


def _calls(server):
    return server.project(PROJECT).report("cost")["totals"]["calls"]


def _bare(folder, lines):
    """The engine's own defaults, which parse on every core and do not sync."""
    bodies = list(batches(iter(lines), REQUEST))
    with contextlib.closing(
        clickhouse_connect.get_client(interface="chdb", path=str(folder))
    ) as client:
        client.command(_BARE_TABLE)
        return seconds(
            lambda: [client.raw_insert("bare", None, body, fmt="JSONEachRow") for body in bodies]
        )


def _http(folder, lines):
    """One request at a time, as for the bare insert."""
    bodies = list(batches(iter(lines), REQUEST))
    with serve(folder) as server:
        server.http.post("/v1/events", content=lines[0])
        taken = seconds(lambda: [server.http.post("/v1/events", content=body) for body in bodies])
        assert _calls(server) == len(lines)
    return taken


def _import(folder, lines):
    path = folder / "events.jsonl.gz"
    path.write_bytes(gzip.compress(b"".join(lines), 1))
    with serve(folder / "import") as server:
        taken = seconds(lambda: meterline("import", path, url=server.url, token=ADMIN_TOKEN))
        assert _calls(server) == len(lines)
    return taken


def _pubsub(folder, lines, size):
    """From the first events stored. The emulator shares the machine."""
    with Emulator() as emulator:
        os.environ["PUBSUB_EMULATOR_HOST"] = emulator.host
        meterline("pubsub", "create", **_PUBSUB).check_returncode()
        with pubsub_v1.PublisherClient() as publisher:
            sent = [
                publisher.publish(_PUBSUB["pubsub_topic"], gzip.compress(batch, 1), encoding="gzip")
                for batch in batches(iter(lines), size)
            ]
            for message in sent:
                message.result()
        with serve(folder, **_PUBSUB) as server:
            first = eventually(lambda: _calls(server))
            began = time.perf_counter()
            # Each look is a report of its own, so they are few until the end is near.
            while (left := len(lines) - _calls(server)) > 0:
                time.sleep(max(left / 150_000, 0.1))
            return (len(lines) - first) / (time.perf_counter() - began)


def _small_senders(folder, seed, requests):
    lines = Traffic(seed).calls(SMALL_SENDERS * requests * SMALL_REQUEST)
    bodies, waits = list(batches(lines, SMALL_REQUEST)), []
    with serve(folder) as server, ThreadPoolExecutor(SMALL_SENDERS) as senders:
        headers = bearer(server.project(PROJECT).token("ingest"))
        pool = urllib3.PoolManager(maxsize=SMALL_SENDERS, headers=headers, retries=False)

        def send(body):
            began = time.perf_counter()
            assert pool.request("POST", f"{server.url}/v1/events", body=body).status == 200
            waits.append(1000 * (time.perf_counter() - began))

        taken = seconds(lambda: list(senders.map(send, bodies)))
        assert _calls(server) == len(bodies) * SMALL_REQUEST
    what = f"{SMALL_SENDERS} senders of {SMALL_REQUEST} events"
    return [
        Figure(what, len(bodies) * SMALL_REQUEST / taken, "events/s"),
        Figure(f"{what}: until visible, median", statistics.median(waits), "ms"),
        Figure(f"{what}: until visible, slowest", max(waits), "ms", target="2,000 ms"),
    ]
