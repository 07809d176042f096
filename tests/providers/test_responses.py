from types import SimpleNamespace

import pytest
from anthropic.types import Message
from anthropic.types.beta import BetaMessage
from hypothesis import given
from hypothesis import strategies as st
from openai.types import CreateEmbeddingResponse, Decision, ImagesResponse
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from meterline.providers import read_response


def read(sdk_type, body, provider="openai", model=None):
    """Reads a body as a dict and as the SDK's object, which must agree."""
    calls = read_response(body, provider, model)
    assert read_response(sdk_type.construct(**body), provider, model) == calls
    return calls


def chat(provider="openai", tier=None, **usage):
    body = {"id": "c1", "model": "m", "service_tier": tier, "usage": usage}
    [call] = read(ChatCompletion, body, provider)
    return call


def tokens(input_tokens, output_tokens, **more):
    return {"input_tokens": input_tokens, "output_tokens": output_tokens, **more}


def by_model(calls):
    return {call["model"]: call["usage"] for call in calls}


def test_cached_tokens_are_taken_out_of_the_prompt():
    assert chat(prompt_tokens=17903, prompt_tokens_details={"cached_tokens": 17817}) == {
        "provider": "openai",
        "model": "m",
        "response_id": "c1",
        "usage": {"input_tokens": 86, "cache_read_tokens": 17817},
    }


@pytest.mark.parametrize(("total", "output"), [(1010, 200), (1810, 1000)])
def test_the_total_tells_whether_the_output_includes_reasoning(total, output):
    call = chat(
        prompt_tokens=10,
        completion_tokens=1000,
        total_tokens=total,
        completion_tokens_details={"reasoning_tokens": 800},
    )
    assert call["usage"] == tokens(10, output, reasoning_tokens=800)


def test_audio_is_a_type_of_its_own():
    call = chat(
        prompt_tokens=10,
        completion_tokens=7,
        prompt_tokens_details={"audio_tokens": 4},
        completion_tokens_details={"audio_tokens": 7},
    )
    assert call["usage"] == {"input_tokens": 6, "input_audio_tokens": 4, "output_audio_tokens": 7}


@pytest.mark.parametrize(
    ("served", "tier"), [("default", None), ("auto", None), ("flex", "flex"), ("scale", "scale")]
)
def test_the_tier_is_the_one_served(served, tier):
    assert chat(tier=served, prompt_tokens=1).get("service_tier") == tier


def test_xai_ticks_are_an_exact_cost():
    assert chat("x-ai", prompt_tokens=1, cost_in_usd_ticks=10_000_000_001)["cost"] == "1.0000000001"


def test_xai_grpc_as_an_object_and_as_json():
    counts = SimpleNamespace(
        prompt_tokens=10,
        prompt_text_tokens=10,
        cached_prompt_text_tokens=4,
        completion_tokens=5,
        reasoning_tokens=3,
        total_tokens=18,
        cost_in_usd_ticks=25,
    )
    proto = SimpleNamespace(id="r", model="grok", usage=counts, service_tier=2)
    json = {
        "id": "r",
        "model": "grok",
        "serviceTier": "SERVICE_TIER_PRIORITY",
        "usage": {
            "promptTokens": 10,
            "cachedPromptTextTokens": 4,
            "completionTokens": 5,
            "reasoningTokens": 3,
            "totalTokens": 18,
            "costInUsdTicks": "25",
        },
    }
    for response in (SimpleNamespace(id="r", usage=counts, proto=proto), proto, json):
        [call] = read_response(response, "x-ai")
        assert call["usage"] == tokens(6, 5, cache_read_tokens=4, reasoning_tokens=3)
        assert (call["cost"], call["service_tier"]) == ("0.0000000025", "priority")
    counts.cost_in_usd_ticks = 0
    assert "cost" not in read_response(proto, "x-ai")[0]


def test_a_response_with_cache_lifetimes_and_hosted_tools():
    details = {
        "cached_tokens": 50,
        "cache_write_tokens": 30,
        "cache_write_tokens_details": {"ttl_30m_tokens": 10, "ttl_12h_tokens": 20},
    }
    body = {
        "model": "m",
        "usage": tokens(100, 9, input_tokens_details=details),
        "tools": [{"type": "image_generation", "model": "painter"}],
        "output": [
            {"type": "file_search_call", "status": "completed"},
            {"type": "web_search_call", "status": "completed", "action": {"type": "search"}},
        ],
        "tool_usage": {
            "web_search": {"num_requests": 2},
            "image_gen": tokens(8, 400, input_tokens_details={"image_tokens": 5}),
        },
    }
    assert by_model(read(Response, body)) == {
        "m": {
            **tokens(20, 9, cache_read_tokens=50, web_searches=2, storage_searches=1),
            "cache_write_tokens": 10,
            "cache_write_12h_tokens": 20,
        },
        "painter": {"input_tokens": 3, "input_image_tokens": 5, "output_image_tokens": 400},
    }
    del body["tool_usage"]
    assert read(Response, body)[0]["usage"]["web_searches"] == 1


def test_decisions_and_embeddings():
    body = {"model": "m", "answers": [], "usage": tokens(5, 0, total_tokens=5)}
    assert read(Decision, body) == [
        {"provider": "openai", "model": "m", "usage": {"input_tokens": 5}, "api": "decisions"}
    ]
    body = {"model": "e", "object": "list", "data": [{}], "usage": {"prompt_tokens": 8}}
    assert by_model(read(CreateEmbeddingResponse, body)) == {"e": {"input_tokens": 8}}


def test_images_are_billed_by_token_or_else_by_the_image():
    body = {"created": 1, "data": [{}, {}]}
    assert by_model(read(ImagesResponse, body, model="m")) == {"m": {"images": 2}}
    body["usage"] = tokens(5, 90, total_tokens=95, output_tokens_details={"text_tokens": 10})
    body["svg_usage"] = tokens(3, 7, model="author", reasoning_tokens=2, total_tokens=10)
    assert by_model(read(ImagesResponse, body, model="m")) == {
        "m": tokens(5, 10, output_image_tokens=80),
        "author": tokens(3, 5, reasoning_tokens=2),
    }


def test_an_anthropic_message():
    usage = tokens(
        5,
        20,
        cache_read_input_tokens=128955,
        cache_creation_input_tokens=1253,
        cache_creation={"ephemeral_5m_input_tokens": 253, "ephemeral_1h_input_tokens": 1000},
        output_tokens_details={"thinking_tokens": 8},
        server_tool_use={"web_search_requests": 1, "web_fetch_requests": 3},
        service_tier="standard",
        speed="fast",
        inference_geo="us",
    )
    [call] = read(Message, {"model": "m", "usage": usage}, "anthropic")
    assert call["usage"] == {
        **tokens(5, 12, reasoning_tokens=8, web_searches=1, cache_read_tokens=128955),
        "cache_write_tokens": 253,
        "cache_write_1h_tokens": 1000,
    }
    assert (call["service_tier"], call["inference_geo"]) == ("fast", "us")


def test_compactions_are_added_and_advisors_are_calls_of_their_own():
    iterations = [
        tokens(1000, 50, type="compaction"),
        tokens(10, 2, type="message"),
        tokens(300, 30, type="advisor_message", model="wise"),
    ]
    body = {"model": "m", "usage": tokens(10, 2, iterations=iterations)}
    assert by_model(read(BetaMessage, body)) == {"m": tokens(1010, 52), "wise": tokens(300, 30)}


@pytest.mark.parametrize(
    ("output", "category", "billed"), [(0, "cyber", False), (0, "bio", True), (4, "cyber", True)]
)
def test_a_refusal_is_billed_after_output_or_in_some_categories(output, category, billed):
    refused = {
        "model": "m",
        "stop_reason": "refusal",
        "stop_details": {"type": "refusal", "category": category},
        "usage": tokens(9, output),
    }
    assert ("input_tokens" in read(Message, refused)[0]["usage"]) == billed
    iterations = [
        tokens(9, output, type="message", model="first"),
        tokens(7, 3, type="fallback_message", model="second"),
    ]
    handed_over = {
        "model": "second",
        "content": [{"type": "fallback", "trigger": {"type": "refusal", "category": category}}],
        "usage": tokens(7, 3, iterations=iterations),
    }
    usage = by_model(read(BetaMessage, handed_over))
    assert usage["second"] == tokens(7, 3)
    assert ("first" in usage) == billed


def test_gemini_in_both_spellings():
    rest = {
        "modelVersion": "g",
        "usageMetadata": {
            "promptTokenCount": 345,
            "promptTokensDetails": [{"modality": "DOCUMENT", "tokenCount": 258}],
            "cachedContentTokenCount": 230,
            "cacheTokensDetails": [{"modality": "DOCUMENT", "tokenCount": 172}],
            "toolUsePromptTokenCount": 100,
            "candidatesTokenCount": 1,
            "thoughtsTokenCount": 98,
            "trafficType": "ON_DEMAND_FLEX",
        },
    }
    counts = SimpleNamespace(
        prompt_token_count=345,
        prompt_tokens_details=[SimpleNamespace(modality="DOCUMENT", token_count=258)],
        cached_content_token_count=230,
        cache_tokens_details=[SimpleNamespace(modality="DOCUMENT", token_count=172)],
        tool_use_prompt_token_count=100,
        candidates_token_count=1,
        thoughts_token_count=98,
        service_tier="flex",
    )
    for response in (rest, SimpleNamespace(model_version="g", usage_metadata=counts)):
        [call] = read_response(response, "google")
        assert (call["model"], call["service_tier"]) == ("g", "flex")
        assert call["usage"] == {
            **tokens(129, 1, reasoning_tokens=98, input_image_tokens=86),
            "cache_read_tokens": 58,
            "cache_image_read_tokens": 172,
        }


def test_bedrock_takes_the_model_from_the_caller():
    body = {
        "serviceTier": {"type": "reserved"},
        "usage": {
            "inputTokens": 5,
            "outputTokens": 6,
            "cacheReadInputTokens": 7,
            "cacheWriteInputTokens": 8,
            "cacheDetails": [{"ttl": "1h", "inputTokens": 8}],
        },
    }
    [call] = read_response(body, "aws", "nova")
    assert call["usage"] == tokens(5, 6, cache_read_tokens=7, cache_write_1h_tokens=8)
    assert (call["model"], call["service_tier"]) == ("nova", "reserved")
    with pytest.raises(ValueError, match="names no model"):
        read_response(body, "aws")


FIELDS = """usage model id input_tokens output_tokens total_tokens prompt_tokens inputTokens data
    iterations cost_in_usd_ticks usageMetadata promptTokenCount tools output service_tier"""
SHAPES = st.recursive(
    st.sampled_from([None, -1, 0, 7, 1.5, "MARKER"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(FIELDS.split()), inner),
)


@given(SHAPES, SHAPES)
def test_any_shape_gives_positive_counts_or_an_error_that_quotes_nothing(body, usage):
    for response in (body, {"usage": usage}):
        try:
            calls = read_response(response, "p", "m")
        except ValueError as error:
            assert "MARKER" not in str(error)
            assert error.__context__ is None
        else:
            assert all(n > 0 for call in calls for n in call["usage"].values())
