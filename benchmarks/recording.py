"""What recording costs an agent, beside OpenTelemetry's SDK doing the same job.

Both deliver over HTTP to a receiver in another process, whose CPU is not counted. The sides take
turns in short rounds, so that a busy machine slows them alike, and each figure is a median.
"""

import random
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import anthropic
import httpx2
from openai.types.responses import Response
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from benchmarks.figures import Figure
from examples import provider_stand_in
from meterline import Exporter, Turn

ROUNDS = 9
MODEL = "gpt-6.1-sol"
RECEIVER = """
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Receiver(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = b'{"rejected": 0}' if self.path == "/v1/events" else b""
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *message):
        pass

server = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
print(server.server_port, flush=True)
server.serve_forever()
"""


class Cost(NamedTuple):
    """Microseconds an event."""

    caller: float
    process: float


class Side(NamedTuple):
    record: Callable[[int], object]
    flush: Callable[[], bool]


def run(seed: int, large: bool) -> list[Figure]:
    rng, events = random.Random(seed), 10_000 if large else 2_000
    with _receiver() as url, tempfile.TemporaryDirectory() as folder:
        tracing = TracerProvider()
        spans = OTLPSpanExporter(f"{url}/v1/traces")
        tracing.add_span_processor(BatchSpanProcessor(spans, max_queue_size=events))
        with (
            Exporter("p", url=url, token="t", spool_dir=folder) as exporter,
            exporter.session("a1", "pricing-assistant") as session,
            session.turn("ada@example.com", annotations={"team": "sales"}) as turn,
        ):
            figures = [
                *_usage(exporter, turn, tracing, [rng.randrange(9000) for _ in range(events)]),
                *_failures(exporter, turn, tracing, events // 2, Path(folder)),
                *_instrumented(exporter, tracing, events // 20),
            ]
        tracing.shutdown()
    return [*figures, Figure("import meterline", _import_seconds(), "s", target="under 0.3 s")]


def _usage(exporter: Exporter, turn: Turn, tracing: TracerProvider, counts: list[int]):
    tracer = tracing.get_tracer("benchmark")
    # Few, since a response is recorded just after it is parsed, while it is in the CPU's cache.
    bodies = (provider_stand_in.response({"model": MODEL}, f"{n:048x}") for n in counts[:100])
    responses = [Response.construct(**body) for body in bodies]

    def by_numbers(n):
        usage = {
            "input_tokens": counts[n],
            "cache_read_tokens": 17_817,
            "output_tokens": counts[-n],
        }
        turn.record_usage("openai", MODEL, usage)

    def span(n):
        attributes = {
            "gen_ai.agent.id": "a1",
            "gen_ai.agent.name": "pricing-assistant",
            "gen_ai.conversation.id": "0123456789abcdef",
            "user.id": "ada@example.com",
            "team": "sales",
            "gen_ai.provider.name": "openai",
            "gen_ai.response.model": MODEL,
            "gen_ai.usage.input_tokens": counts[n],
            "gen_ai.usage.cache_read.input_tokens": 17_817,
            "gen_ai.usage.output_tokens": counts[-n],
        }
        with tracer.start_as_current_span("chat", attributes=attributes):
            pass

    *ours, theirs = _compare(
        len(counts),
        Side(by_numbers, exporter.flush),
        Side(lambda n: turn.record_response(responses[n % 100], "openai"), exporter.flush),
        Side(span, tracing.force_flush),
    )
    rival = "an OpenTelemetry span"
    for what, cost in zip(("record_usage", "record_response"), ours, strict=True):
        yield Figure(f"{what}, caller", cost.caller, "µs", theirs.caller, rival, "10x")
        yield Figure(f"{what}, CPU with delivery", cost.process, "µs", theirs.process, rival, "8x")


def _failures(exporter: Exporter, turn: Turn, tracing: TracerProvider, events: int, folder: Path):
    tracer = tracing.get_tracer("benchmark")

    steps = ["quote_total", *(f"step_{n}" for n in range(8))]
    results = [*(f"{step}(order)" for step in steps[1:]), 'order["withdrawn"]']
    functions = (f"def {s}(order):\n    return {r}\n" for s, r in zip(steps, results, strict=True))
    (module := folder / "tools.py").write_text("".join(functions))
    quote_total = runpy.run_path(str(module))["quote_total"]

    errors = []
    for _ in range(events):
        try:
            quote_total({})
        except KeyError as error:
            errors.append(error)

    def span(n):
        with tracer.start_as_current_span("execute_tool quote_total") as current:
            current.record_exception(errors[n])

    ours, theirs = _compare(
        events,
        Side(lambda n: turn.record_failure(errors[n], "tool", "tools.quote_total"), exporter.flush),
        Side(span, tracing.force_flush),
    )
    what, rival = "A failure of 10 frames, CPU with delivery", "a span with record_exception"
    yield Figure(what, ours.process, "µs", theirs.process, rival, "15x")


def _instrumented(exporter: Exporter, tracing: TracerProvider, calls: int):
    """The provider is a transport in memory, so that little but the SDK's own work is measured."""
    request = {"model": "claude-sonnet-5-6", "max_tokens": 100}
    request["messages"] = [{"role": "user", "content": "What do three bolts cost?"}]
    answer = provider_stand_in.message(request, "1")
    transport = httpx2.MockTransport(lambda sent: httpx2.Response(200, json=answer))

    def client(open_telemetry):
        return anthropic.Anthropic(
            base_url="http://127.0.0.1:1",
            api_key="k",
            http_client=httpx2.Client(transport=transport),
            open_telemetry=open_telemetry,
        )

    def side(sdk, flush):
        return Side(lambda n: sdk.messages.create(**request), flush)

    bare, ours, theirs = _compare(
        calls,
        side(client(False), lambda: True),
        side(exporter.instrument(client(False)), exporter.flush),
        side(client({"tracer_provider": tracing}), tracing.force_flush),
    )
    added, rival = ours.process - bare.process, "the anthropic SDK's OpenTelemetry tracing"
    what = "An instrumented call, added CPU with delivery"
    yield Figure(what, added, "µs", theirs.process - bare.process, rival)


def _compare(events: int, *sides: Side) -> list[Cost]:
    rounds = [[_measure(events, side) for side in sides] for _ in range(ROUNDS)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def _measure(events: int, side: Side) -> Cost:
    process, caller = time.process_time(), time.thread_time()
    for n in range(events):
        side.record(n)
    caller = time.thread_time() - caller
    if not side.flush():
        raise RuntimeError("the events were not delivered")
    return Cost(caller / events * 1e6, (time.process_time() - process) / events * 1e6)


def _import_seconds() -> float:
    program = "from time import process_time as t; s = t(); import meterline; print(t() - s)"
    runs = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(5))
    return statistics.median(map(float, runs))


@contextmanager
def _receiver() -> Iterator[str]:
    with subprocess.Popen([sys.executable, "-c", RECEIVER], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()
