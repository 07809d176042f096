from decimal import Decimal

import pytest

from tests.managed_agents.reading import cost, everything_stored, quantities
from tests.otlp.spans import CHAT, agent, by_agent, chat, failed, span, tool

SONNET = "claude-sonnet-4-5"
SPELLINGS = {
    "current": {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": "an-alias",
        "gen_ai.response.model": SONNET,
        "gen_ai.usage.input_tokens": 130_213,
        "gen_ai.usage.cache_read.input_tokens": 128_955,
        "gen_ai.usage.cache_write.input_tokens": 1253,
        "gen_ai.usage.output_tokens": 1000,
        "gen_ai.usage.reasoning.output_tokens": 800,
    },
    "older": {
        "gen_ai.system": "Anthropic",
        "gen_ai.request.model": SONNET,
        "gen_ai.usage.prompt_tokens": 130_213,
        "gen_ai.usage.cache_read_input_tokens": 128_955,
        "gen_ai.usage.cache_creation_input_tokens": 1253,
        "gen_ai.usage.completion_tokens": 1000.0,
        "llm.usage.reasoning_tokens": "800",
    },
    "openinference": {
        "openinference.span.kind": "LLM",
        "llm.provider": "anthropic",
        "llm.model_name": SONNET,
        "llm.token_count.prompt": 130_213,
        "llm.token_count.prompt_details.cache_read": 128_955,
        "llm.token_count.prompt_details.cache_write": 1253,
        "llm.token_count.completion": 1000,
        "llm.token_count.completion_details.reasoning": 800,
    },
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_usage(either, project, spelling):
    either.send(span(SPELLINGS[spelling]))
    assert quantities(project, provider="anthropic", model=SONNET) == {
        "input_tokens": 5,
        "cache_read_tokens": 128_955,
        "cache_write_tokens": 1253,
        "output_tokens": 200,
        "reasoning_tokens": 800,
    }
    assert cost(project) == Decimal("0.05840025")


def test_xais_sdk_leaves_reasoning_out_of_the_output_and_states_a_cost(sender, project):
    counts = {"output_tokens": 50, "reasoning_tokens": 20, "total_tokens": 1070}
    counts["cost_in_usd_ticks"] = 123_000_000
    more = {f"gen_ai.usage.{name}": count for name, count in counts.items()}
    sender.send(chat(more=more | {"gen_ai.provider.name": "xai"}))
    assert (by_agent(project), cost(project)) == ({None: (1, 1070)}, Decimal("0.0123"))


def test_failures_keep_only_what_is_recognised(either, project):
    root = failed({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "lead"})
    either.send(
        tool(root, exception="builtins.KeyError"),
        tool(root, exception="SECRETError"),
        tool(root, exception="asyncio.exceptions.CancelledError"),
        failed(CHAT | {"error.type": "429"}, root, "openai.RateLimitError"),
        failed(CHAT | {"error.type": "SECRET"}, root, "SECRET"),
        failed({"http.response.status_code": 500}, root),
        root,
    )
    issues = project.failures(agent="lead")["issues"]
    assert {(i["operation"], i["error_class"], i["http_status"], i["count"]) for i in issues} == {
        ("quote_total", "KeyError", None, 1),
        ("quote_total", "OperationError", None, 1),
        ("openai.chat", "RateLimitError", 429, 1),
        ("openai.chat", "OperationError", None, 1),
    }
    assert "SECRET" not in everything_stored(project)


def test_no_content_is_kept(either, project):
    keys = ("gen_ai.input.messages", "gen_ai.prompt.0.content", "input.value", "url.full", "other")
    content = dict.fromkeys(keys, "SECRET")
    root = agent("lead", more=content)
    either.send(chat(root, more=content, name="SECRET"), root, resource=content)
    rows = everything_stored(project)
    assert root["traceId"] in rows
    assert "SECRET" not in rows
