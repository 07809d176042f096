import os
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import anthropic
import openai
import pytest

from meterline import Exporter
from meterline_ingester.subscriber import Subscriber
from meterline_ingester.topic import create_topic_and_subscription
from tests.instrument.provider import MESSAGE, RESPONSE, error
from tests.service import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"

# At list prices, in dollars per million tokens:
# a response is 200 x 2 + 1,000 x 0.1 + 50 x 10 = $0.001, a chat 100 x 2 + 10 x 10 = $0.0003,
# and a message 25 x 2 + 2,000 x 0.1 + 15 x 10 = $0.0004.


def rows(project, report, *columns, **params):
    return {tuple(row[c] for c in columns) for row in project.report(report, **params)["usage"]}


def issues(project):
    return {issue["operation"]: issue for issue in project.failures()["issues"]}


def test_real_clients_reach_the_reports_through_pubsub(emulator, provider, service, project):
    name = f"t{uuid.uuid4().hex}"
    topic, subscription = f"projects/p/topics/{name}", f"projects/p/subscriptions/{name}"
    create_topic_and_subscription(topic, subscription)
    provider.script = [error(429, "rate_limit_error")]

    with Exporter(project.id, topic=topic) as exporter:
        gpt = exporter.instrument(openai.OpenAI(base_url=provider.url + "/v1", api_key="k"))
        claude = exporter.instrument(anthropic.Anthropic(base_url=provider.url, api_key="k"))
        with exporter.session("a1", "pricing-assistant") as session:
            turn = session.turn("ada")
            turn.record_response(gpt.responses.create(**RESPONSE), "openai")
            for attempt in turn.guardrail("no_pii", "output"):
                with attempt:
                    claude.messages.create(**MESSAGE)
                    attempt.reject()
        with exporter.session("a2", "support") as session:
            session.turn(anonymous=True)
            with claude.messages.stream(**MESSAGE) as stream:
                stream.until_done()
            provider.script = [error(401, "authentication_error")]
            with pytest.raises(anthropic.AuthenticationError):
                claude.messages.create(**MESSAGE)
        assert exporter.flush(30)

    with closing(Subscriber(service.pipeline, subscription)):
        eventually(
            lambda: (
                project.report("cost")["totals"]["calls"] == 3
                and len(issues(project)) == 3
                and rows(project, "active_agents", "agent_id") == {("a1",), ("a2",)}
            )
        )

    assert rows(project, "cost_by_agent", "agent_name", "cost", "calls", "total_tokens") == {
        ("pricing-assistant", "0.0014", 2, 3290),
        ("support", "0.0004", 1, 2040),
    }
    assert rows(project, "cost", "cost", annotations='{"guardrail.name": "no_pii"}') == {
        ("0.0004",)
    }
    assert rows(project, "llm_proxy_usage_by_agent_user", "participant_name", "calls") == {
        ("ada", 2),
        ("Anonymous", 1),
    }
    assert {
        operation: (issue["http_status"], {name for name, n in issue["outcomes"].items() if n})
        for operation, issue in issues(project).items()
    } == {
        "openai.responses": (429, {"retry", "recovered"}),
        "anthropic.messages": (401, {"failed"}),
        "no_pii": (None, {"rejected"}),
    }


@pytest.mark.parametrize(
    ("example", "cost", "operation", "frames"),
    [
        ("runtime.py", ("0.004", 4), "managed_python.quote_total", [{"line": 2, "column": 27}]),
        ("instrumented_clients.py", ("0.0007", 2), "catalog.stock", [{"line": 28, "column": 12}]),
    ],
)
def test_the_examples_run(service, project, example, cost, operation, frames):
    settings = {"METERLINE_URL": service.url, "METERLINE_TOKEN": project.token("ingest")}
    settings["OPENAI_API_KEY"] = ""
    command = [sys.executable, EXAMPLES / example, project.id]

    printed = subprocess.check_output(command, env=os.environ | settings, text=True, timeout=120)

    assert printed.count("Three bolts cost $6.") == 2
    assert rows(project, "cost", "cost", "calls") == {cost}
    assert {name: issue["frames"] for name, issue in issues(project).items()} == {operation: frames}
