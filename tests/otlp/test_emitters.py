"""Real instrumentation, through the stock OpenTelemetry exporter."""

import asyncio
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import anthropic
import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from pydantic_ai import Agent, ModelResponse
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

from tests.managed_agents.reading import (
    cost,
    everything_stored,
    exporter_for,
    failures,
    live,
    quantities,
)
from tests.managed_agents.script import CONTENT, MARKER, SONNET, Script
from tests.managed_agents.standin import KEY, error_reply
from tests.otlp.spans import by_agent
from tests.service import bearer

COUNTS = {
    "input_tokens": 5,
    "cache_read_input_tokens": 128_955,
    "cache_creation_input_tokens": 1253,
    "output_tokens": 100,
}
TOKENS, COST = sum(COUNTS.values()), Decimal("0.04490025")
ASK = {"model": SONNET, "max_tokens": 200, "messages": [{"role": "user", "content": MARKER}]}

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")
either_depth = pytest.mark.parametrize("sdk_traces", [False, True])


def reply(tool=None, **counts):
    use = {"type": "tool_use", "id": f"toolu_{tool}", "name": tool, "input": {"order": MARKER}}
    return 200, {
        "type": "message",
        "id": f"msg_{os.urandom(8).hex()}",
        "role": "assistant",
        "model": SONNET,
        "content": [use] if tool else CONTENT,
        "stop_reason": "tool_use" if tool else "end_turn",
        "usage": COUNTS | counts,
    }


@pytest.fixture
def tracing(project):
    """Sends each span as it ends, so every parent arrives after its children."""
    provider = TracerProvider(resource=Resource({"service.name": "checkout"}))
    url, headers = f"{project.service.url}/v1/traces", bearer(project.token("ingest"))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(url, headers=headers)))
    yield provider
    provider.shutdown()


@pytest.fixture
def client(api, tracing):
    options = {"tracer_provider": tracing, "traces": {"content_mode": "content"}}
    with api.client(open_telemetry=options, max_retries=0) as traced:
        yield traced


@pytest.fixture
def run_agent(api, tracing):
    async def run(sdk_traces, wrap):
        options = {"tracer_provider": tracing, "traces": sdk_traces}
        async with anthropic.AsyncAnthropic(
            base_url=api.url, api_key=KEY, open_telemetry=options, max_retries=0
        ) as client:
            agent = Agent(
                wrap(AnthropicModel(SONNET, provider=AnthropicProvider(anthropic_client=client))),
                name="pricing",
                tools=[quote_total],
                model_settings={"max_tokens": 200},
                capabilities=[Instrumentation(InstrumentationSettings(tracer_provider=tracing))],
            )
            await agent.run(MARKER)

    return lambda sdk_traces, wrap=lambda model: model: asyncio.run(run(sdk_traces, wrap))


def quote_total(order: str) -> str:
    raise KeyError(order)


def test_one_call_costs_the_same_however_it_is_recorded(service, project, api, client):
    api.replies = [reply()]
    message = client.messages.create(**ASK)
    by_hand, managed = service.project(), service.project()
    with exporter_for(by_hand) as exporter, exporter.session("a1") as session:
        session.turn().record_response(message, provider="anthropic")
        assert exporter.flush(30)
    live(managed, api, Script().turn(seconds=0, input=5, read=128_955, written=1253))
    assert quantities(project) == quantities(by_hand) == quantities(managed)
    assert cost(project) == cost(by_hand) == cost(managed) == COST


def test_the_exporter_beside_the_sdks_tracing_bills_once(project, api, client):
    api.replies = [reply(), reply(), reply()]
    with exporter_for(project) as exporter, exporter.session("a1") as session:
        session.turn().record_response(client.messages.create(**ASK), provider="anthropic")
        with session.turn():
            exporter.instrument(client.copy(), provider="anthropic").messages.create(**ASK)
        assert exporter.flush(30)
    client.messages.create(**ASK)
    assert by_agent(project) == {"a1": (2, 2 * TOKENS), "checkout": (1, TOKENS)}


def test_an_instrumented_clients_failure_counts_once_in_each_project(service, project, api, client):
    api.replies = [error_reply(529, "overloaded_error")] * 2
    for recorded_in in (project, service.project()):
        with exporter_for(recorded_in) as exporter, pytest.raises(anthropic.OverloadedError):
            exporter.instrument(client.copy()).messages.create(**ASK)
    assert failures(project) == [
        ("anthropic.messages", "failed", "overloaded_error"),
        ("anthropic.chat", "failed", "overloaded_error"),
    ]


def test_an_instrumented_call_bills_once_though_its_span_has_no_response_id(project, api, tracing):
    api.replies = [reply()]
    call = {"openinference.span.kind": "LLM", "llm.token_count.prompt": 130_213}
    with (
        exporter_for(project) as exporter,
        api.client(open_telemetry=False) as client,
        tracing.get_tracer("test").start_as_current_span("call", attributes=call),
    ):
        exporter.instrument(client).messages.create(**ASK)
    assert sum(quantities(project).values()) == TOKENS


def test_a_stream_with_one_hour_cache_writes(project, api, client):
    lifetimes = {"ephemeral_5m_input_tokens": 253, "ephemeral_1h_input_tokens": 1000}
    message = reply(output_tokens=1, cache_creation=lifetimes)[1] | {"content": []}
    end = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 100}}
    start = {"type": "message_start", "message": message}
    api.replies = [(200, [start, {"type": "message_delta"} | end, {"type": "message_stop"}])]
    with client.messages.stream(**ASK) as stream:
        stream.until_done()
    assert cost(project) == COST + Decimal("0.00225")


def test_the_sdks_tool_runner_and_its_errors(project, api, client):
    api.replies = [reply("quote_total"), error_reply(529, "overloaded_error")]
    with pytest.raises(anthropic.OverloadedError):
        client.beta.messages.tool_runner(
            **ASK, tools=[anthropic.beta_tool(quote_total)]
        ).until_done()
    assert by_agent(project) == {"checkout": (1, TOKENS)}
    assert failures(project) == [
        ("quote_total", "failed", "tool_error"),
        ("anthropic.chat", "failed", "overloaded_error"),
    ]
    assert MARKER not in everything_stored(project)


@either_depth
def test_a_pydantic_ai_run(project, api, run_agent, sdk_traces):
    api.replies = [reply(MARKER), reply("quote_total")]
    with pytest.raises(KeyError):
        run_agent(sdk_traces)
    assert (by_agent(project), cost(project)) == ({"pricing": (2, 2 * TOKENS)}, 2 * COST)
    [issue] = project.failures(agent="pricing")["issues"]
    assert (issue["operation"], issue["error_class"]) == ("quote_total", "KeyError")
    assert MARKER not in everything_stored(project)


@either_depth
def test_an_answer_that_a_fallback_rejects_is_billed_too(project, api, run_agent, sdk_traces):
    def too_short(response: ModelResponse) -> bool:
        return response.usage.output_tokens == 1

    api.replies = [reply(output_tokens=1), reply()]
    run_agent(sdk_traces, lambda model: FallbackModel(model, model, fallback_on=too_short))
    assert by_agent(project) == {"pricing": (2, 2 * TOKENS - 99)}
    assert failures(project) == [("anthropic.chat", "retry", None)]


def test_the_example_records_a_call(project, api):
    api.replies = [reply()]
    settings = {"METERLINE_URL": project.service.url, "METERLINE_TOKEN": project.token("ingest")}
    example = Path(__file__).parents[2] / "examples/otlp.py"
    environment = os.environ | api.environment | settings
    subprocess.run([sys.executable, example], env=environment, check=True, timeout=60)
    assert by_agent(project) == {"pricing-assistant": (1, TOKENS)}
