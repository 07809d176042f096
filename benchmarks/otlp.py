"""OTLP spans a second, until stored. Set MLFLOW to its executable to measure it as the baseline."""

import contextlib
import os
import random
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks.figures import Figure
from benchmarks.timing import cpu_seconds
from benchmarks.traffic import AGENTS, MODELS, PROJECT
from tests.command import serve
from tests.service import bearer, eventually

BATCHES = (512, 8192)
"""An SDK's and a Collector's. They cut through traces, so most requests have a late agent span."""
CALLS_A_TRACE = 4
SENDERS = 4
_MLFLOW_OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}


def run(seed: int, large: bool) -> list[Figure]:
    figures = []
    for batch in BATCHES:
        bodies = _requests(random.Random(seed), batch, (2**19 if large else 2**17) // batch)
        mlflow, their_rate, their_cpu = os.environ.get("MLFLOW"), None, None
        with tempfile.TemporaryDirectory() as folder:
            rate, cpu = _meterline(Path(folder, "meterline"), batch, bodies)
            if mlflow:
                fewer = bodies[: 1 + 2**14 // batch]
                their_rate, their_cpu = _mlflow(mlflow, folder, batch, fewer)
        what, name = f"OTLP in requests of {batch:,} spans", "MLflow" if mlflow else ""
        figures += [
            Figure(f"{what}, until stored", rate, "spans/s", their_rate, name, "20 times MLflow"),
            Figure(f"{what}, server CPU a span", cpu, "µs", their_cpu, name),
        ]
    return figures


def _meterline(folder, batch, bodies):
    with serve(folder) as server:
        project = server.project(PROJECT)
        figures = _measure(
            server.url, bearer(project.token("ingest")), batch, bodies, server.process.pid
        )
        traces, loose = divmod(len(bodies) * batch, CALLS_A_TRACE + 1)
        calls = project.report("cost_by_agent")["totals"]["calls"]
        assert calls == traces * CALLS_A_TRACE + loose
        assert project.report("cost", agent="bench")["totals"]["calls"] == loose
    return figures


def _mlflow(executable, folder, batch, bodies):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, database = f"http://127.0.0.1:{port}", Path(folder, "mlflow.db")
    options = f"--host 127.0.0.1 --port {port} --workers 1 --backend-store-uri".split()
    with subprocess.Popen(
        [executable, "server", *options, f"sqlite:///{database}"],
        env=os.environ | _MLFLOW_OFFLINE,
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as server:
        try:
            eventually(lambda: _answers(f"{url}/health"), 180)
            figures = _measure(url, {"x-mlflow-experiment-id": "0"}, batch, bodies, server.pid)
        finally:
            os.killpg(server.pid, signal.SIGTERM)
    with contextlib.closing(sqlite3.connect(database)) as stored:
        assert stored.execute("SELECT count(*) FROM spans").fetchone() == (len(bodies) * batch,)
    return figures


def _answers(url):
    with contextlib.suppress(httpx2.TransportError):
        return httpx2.get(url).is_success


def _measure(url, headers, batch, bodies, pid):
    """Spans a second and microseconds of CPU a span, after one request to warm up."""
    headers = headers | {"Content-Type": "application/x-protobuf"}
    with httpx2.Client(headers=headers, timeout=300) as http, ThreadPoolExecutor(SENDERS) as pool:

        def post(body):
            http.post(f"{url}/v1/traces", content=body).raise_for_status()

        post(bodies[0])
        began, used = time.perf_counter(), cpu_seconds(pid)
        list(pool.map(post, bodies[1:]))
        spans = (len(bodies) - 1) * batch
        return spans / (time.perf_counter() - began), (cpu_seconds(pid) - used) / spans * 1e6


def _requests(rng, batch, count):
    spans, bodies = _spans(rng), []
    for _ in range(count):
        request = ExportTraceServiceRequest()
        group = request.resource_spans.add(
            resource={"attributes": _pairs({"service.name": "bench"})}
        )
        group.scope_spans.add(spans=[next(spans) for _ in range(batch)])
        bodies.append(request.SerializeToString())
    return bodies


def _spans(rng):
    """Runs of an agent, each span as it ends: the calls to a model, and then the agent's own."""
    while True:
        trace_id, root = rng.randbytes(16), rng.randbytes(8)
        provider, model = rng.choice(MODELS)
        for _ in range(CALLS_A_TRACE):
            cached = rng.randrange(8000)
            call = {
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": provider,
                "gen_ai.request.model": model,
                "gen_ai.request.max_tokens": 4096,
                "gen_ai.response.model": model,
                "gen_ai.response.id": f"msg_{rng.randbytes(12).hex()}",
                "gen_ai.usage.input_tokens": cached + rng.randrange(1, 2000),
                "gen_ai.usage.cache_read.input_tokens": cached,
                "gen_ai.usage.output_tokens": rng.randrange(1, 600),
                "http.response.status_code": 200,
            }
            yield _span(call, trace_id=trace_id, span_id=rng.randbytes(8), parent_span_id=root)
        agent = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": f"agent-{rng.randrange(AGENTS)}",
            "gen_ai.conversation.id": rng.randbytes(8).hex(),
        }
        yield _span(agent, trace_id=trace_id, span_id=root)


def _span(values, **ids):
    now = time.time_ns()
    times = {"start_time_unix_nano": now - 10**9, "end_time_unix_nano": now}
    return Span(name=values["gen_ai.operation.name"], attributes=_pairs(values), **times, **ids)


def _pairs(values):
    return [
        {"key": key, "value": {"int_value" if isinstance(value, int) else "string_value": value}}
        for key, value in values.items()
    ]
