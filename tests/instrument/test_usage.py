import asyncio
import gzip
import random
from collections import Counter

import anthropic
import openai
import pydantic
import pytest
from anthropic.lib.middleware import BetaRefusalFallbackMiddleware

from examples.provider_stand_in import TEXT, chat_completion, response, server_sent
from meterline.instrument import sdks
from tests.instrument.provider import (
    CHAT,
    MESSAGE,
    RESPONSE,
    USAGE,
    api,
    body,
    edited,
    error,
    stall_after,
)

every_api = pytest.mark.parametrize("operation", USAGE)


def usages(sent):
    return [event["usage"] for event in sent("usage")]


@every_api
def test_every_way_of_calling_records_the_same_usage_once(connect, operation, turn, sent, sink):
    resource, arguments = api(connect, operation)

    with turn:
        resource.create(**arguments)
        list(resource.create(**arguments, stream=True))
        with resource.stream(**arguments) as helper:
            helper.until_done()
        resource.with_raw_response.create(**arguments)
        list(resource.with_raw_response.create(**arguments, stream=True).parse())
        with resource.with_streaming_response.create(**arguments) as raw:
            raw.parse()
        with resource.with_streaming_response.create(**arguments, stream=True) as raw:
            list(raw.iter_lines())

    events = sent("usage")
    assert [event["usage"] for event in events] == [USAGE[operation]] * 7
    assert {(e["provider"], e["model"], e["participant_name"]) for e in events} == {
        (operation.partition(".")[0], arguments["model"], "ada@example.com")
    }
    assert len({event["response_id"] for event in events}) == 7
    assert (sent("failure"), sink.drops()) == ([], {})
    assert not any(b"SECRET" in line or TEXT.encode() in line for line in sink.lines)


def test_the_caller_gets_the_sdks_own_objects(exporter, provider):
    plain = openai.OpenAI(base_url=provider.url + "/v1", api_key="k")
    client = plain.copy()
    completions = client.chat.completions

    assert exporter.instrument(client) is client
    assert client.user_agent == plain.user_agent
    for options in ({}, {"stream_options": {"include_usage": True}}):
        ours = completions.create(**CHAT, **options, stream=True)
        theirs = plain.chat.completions.create(**CHAT, **options, stream=True)
        assert type(ours) is type(theirs)
        assert [(c.choices, c.usage) for c in ours] == [(c.choices, c.usage) for c in theirs]


def test_copies_record_and_instrumenting_twice_adds_nothing(exporter, provider, sent):
    plain = anthropic.Anthropic(base_url=provider.url, api_key="k")
    client = exporter.instrument(exporter.instrument(plain.copy()))

    for each in (plain, client, client.with_options(timeout=9).copy(), client.with_middleware()):
        each.messages.create(**MESSAGE)

    assert usages(sent) == [USAGE["anthropic.messages"]] * 3


def test_anything_else_is_refused(exporter):
    with pytest.raises(TypeError, match="openai or anthropic client, not dict"):
        exporter.instrument({})


@pytest.mark.parametrize(
    ("host", "billed_by"),
    [
        ("api.x.ai", "x-ai"),
        ("eu-west-1.api.x.ai", "x-ai"),
        ("acme.openai.azure.com", "azure"),
        ("bedrock-runtime.us-east-1.amazonaws.com", "aws"),
        ("api.openai.com", "openai"),
        ("api.anthropic.com", "anthropic"),
        ("claude.googleapis.com", "anthropic"),
        ("generativelanguage.googleapis.com", "google"),
        ("openrouter.ai", "openrouter"),
        ("gateway.linux.ai", "openai"),
    ],
)
def test_the_host_names_the_provider(host, billed_by):
    assert sdks.OPENAI.provider_at(host) == billed_by


@pytest.mark.parametrize("named_by", ["host", "argument"])
def test_xai_is_billed_its_reasoning_and_stated_cost(
    connect, provider, sent, monkeypatch, named_by
):
    if named_by == "host":
        monkeypatch.setitem(sdks._PROVIDER_DOMAINS, "0.1", "x-ai")
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 41}
    usage |= {"completion_tokens_details": {"reasoning_tokens": 30}, "cost_in_usd_ticks": 2_100_000}
    provider.script = [edited(lambda usual: usual | {"usage": usage})]

    connect(openai, bills="grok" if named_by == "argument" else None).chat.completions.create(
        **CHAT
    )

    [event] = sent("usage")
    assert (event["provider"], event["cost"]) == ("x-ai", "0.00021")
    assert event["usage"] == {"input_tokens": 9, "output_tokens": 2, "reasoning_tokens": 30}


def test_other_billed_apis_are_recorded_and_free_ones_are_not(connect, provider, sent, sink):
    client = connect(openai)
    heard = {"type": "tokens", "input_tokens": 9, "output_tokens": 4, "total_tokens": 13}
    provider.script = [
        body({"object": "list", "data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 8}}),
        body({"data": [{"url": "u"}, {"url": "u"}]}),
        body({"text": "t", "usage": heard | {"input_token_details": {"audio_tokens": 7}}}),
        body({"text": "t", "usage": {"type": "duration", "seconds": 2.5}}),
        body(response(RESPONSE, "stored")),
        body({"input_tokens": 5}),
    ]

    client.embeddings.create(model="e", input="x")
    client.images.generate(model="i", prompt="x")
    client.audio.transcriptions.create(model="t", file=b"x")
    client.audio.transcriptions.create(model="w", file=b"x")
    client.responses.retrieve("resp_stored")
    connect(anthropic).messages.count_tokens(model="m", messages=[])

    assert {event["model"]: event["usage"] for event in sent("usage")} == {
        "e": {"input_tokens": 8},
        "i": {"images": 2},
        "t": {"input_tokens": 2, "input_audio_tokens": 7, "output_tokens": 4},
        "w": {"input_audio_seconds": 2.5},
    }
    assert sink.drops() == {}


def test_a_background_response_counts_once_for_the_turn_that_began_it(
    connect, provider, turn, sent, sink
):
    done = response(RESPONSE, "1") | {"background": True}
    running = done | {"status": "queued", "usage": None}
    provider.script = [body(running), body(running), body(done), body(done)]
    responses = connect(openai).responses

    with turn:
        responses.create(**RESPONSE, background=True)
    for _ in range(3):
        responses.retrieve("resp_1")

    [event] = sent("usage")
    assert event["usage"] == USAGE["openai.responses"]
    assert (event["participant_name"], sink.drops()) == ("ada@example.com", {})


def test_an_answer_that_the_sdk_refuses_is_still_billed(connect, provider, sent):
    class Quote(pydantic.BaseModel):
        total: int

    with pytest.raises(pydantic.ValidationError):
        connect(openai).chat.completions.parse(**CHAT, response_format=Quote)

    assert usages(sent) == [USAGE["openai.chat"]]
    assert [event["error_class"] for event in sent("failure")] == ["ValidationError"]


@pytest.mark.parametrize("way", ["create", "stream"])
def test_an_abandoned_stream_is_billed_as_far_as_it_is_known(connect, provider, sent, way):
    provider.script = [stall_after(3)]
    messages = connect(anthropic).messages

    opened = (
        messages.stream(**MESSAGE) if way == "stream" else messages.create(**MESSAGE, stream=True)
    )
    with opened as stream:
        next(stream)

    assert usages(sent) == [USAGE["anthropic.messages"] | {"output_tokens": 1}]
    assert sent("failure") == []


def test_a_stream_that_is_dropped_unclosed_is_billed(exporter, provider, sent):
    provider.script = [stall_after(3)]
    client = exporter.instrument(anthropic.Anthropic(base_url=provider.url, api_key="k"))

    for _ in client.messages.create(**MESSAGE, stream=True):
        break

    assert usages(sent) == [USAGE["anthropic.messages"] | {"output_tokens": 1}]


@pytest.mark.parametrize("operation", ["openai.chat", "openai.responses"])
def test_a_stream_abandoned_before_its_usage_is_counted_as_missing(
    connect, operation, provider, sent, sink
):
    provider.script = [stall_after(1)]
    resource, arguments = api(connect, operation)

    with resource.stream(**arguments) as stream:
        next(stream)

    assert sent("usage") == sent("failure") == []
    assert sink.drops() == {("usage", "usage_not_reported"): 1}


def test_a_server_that_refuses_stream_options_is_asked_without_them(connect, provider, sent):
    provider.script = [error(400, "invalid_request_error", param="stream_options")]
    completions = connect(openai).chat.completions

    for _ in range(2):
        assert len(list(completions.create(**CHAT, stream=True))) == 2

    assert ["stream_options" in request for request in provider.requests] == [True, False, False]
    assert sent("failure") == []


def test_running_totals_on_every_chunk_are_not_summed(connect, provider, sent):
    def counted(events):
        totals = ({"prompt_tokens": 5, "completion_tokens": n} for n in (1, 2))
        return [*({**event, "usage": next(totals)} for event in events[:2]), "[DONE]"]

    provider.script = [edited(counted)]

    assert len(list(connect(openai).chat.completions.create(**CHAT, stream=True))) == 2
    assert usages(sent) == [{"input_tokens": 5, "output_tokens": 2}]


def test_a_stream_is_read_alike_however_it_is_framed(exporter, provider, sent):
    rng = random.Random(1)
    events = chat_completion(CHAT | {"stream": True, "stream_options": {"include_usage": 1}}, "1")
    client = exporter.instrument(openai.OpenAI(base_url=provider.url + "/v1", api_key="k"))

    def framed(handler, request):
        text = b": ping\n\n" + b"".join(b"id: 1\n" + server_sent(event) for event in events)
        text = text.replace(b"\n", rng.choice([b"\n", b"\r\n"]))
        handler.answer([], content_encoding="gzip")
        handler.wfile.write(gzip.compress(text))

    for size in range(1, 21):
        provider.script = [framed]
        with client.chat.completions.with_streaming_response.create(**CHAT, stream=True) as raw:
            seen = b"".join(raw.iter_bytes(size))
        assert (seen.count(b"data:"), b"usage" in seen) == (3, False)

    assert usages(sent) == [USAGE["openai.chat"]] * 20


@every_api
def test_a_call_that_is_also_recorded_by_hand_counts_once(connect, operation, turn, sent):
    resource, arguments = api(connect, operation)
    sdk = operation.partition(".")[0]

    with turn.llm(sdk):
        turn.record_response(resource.create(**arguments), sdk)
        turn.record_response(resource.create(**arguments).model_dump(), sdk)
        resource.create(**arguments)
        turn.record_usage(sdk, arguments["model"], USAGE[operation])
    assert len(sent("usage")) == 3

    turn.record_usage(sdk, arguments["model"], USAGE[operation])
    assert len(sent("usage")) == 4


def test_a_stream_that_is_also_recorded_by_hand_counts_once(connect, turn, sent):
    with turn:
        with connect(anthropic).messages.stream(**MESSAGE) as stream:
            turn.record_response(stream.get_final_message(), "anthropic")
        for event in connect(openai).responses.create(**RESPONSE, stream=True):
            if event.type == "response.completed":
                turn.record_response(event.response, "openai")

    assert usages(sent) == [USAGE["anthropic.messages"], USAGE["openai.responses"]]


def test_alike_calls_that_are_not_twins_all_count(connect, provider, session, turn, sent):
    provider.script = [edited(lambda usual: usual | {"id": "same"})] * 3
    completions = connect(openai).chat.completions

    with turn:
        for _ in range(3):
            completions.create(**CHAT)
    turn.record_response(chat_completion(CHAT, "another"), "openai")
    turn.record_usage("openai", "another-model", USAGE["openai.chat"])
    session.turn("grace").record_usage("openai", CHAT["model"], USAGE["openai.chat"])

    assert len(sent("usage")) == 6


@pytest.mark.parametrize("streamed", [False, True])
def test_each_request_of_a_middleware_is_billed_once(connect, provider, turn, sent, streamed):
    details = {"type": "refusal", "category": "cyber", "fallback_credit_token": "t"}
    refusal = {"stop_reason": "refusal", "stop_details": details}

    def refused(usual):
        if streamed:
            usual[4]["delta"] |= refusal
        return usual if streamed else usual | refusal

    provider.script = [edited(refused)]
    fallback = BetaRefusalFallbackMiddleware([{"model": "claude-opus-5-6"}])
    messages = connect(anthropic, middleware=[fallback]).beta.messages

    with turn, anthropic.BetaFallbackState():
        if streamed:
            with messages.stream(**MESSAGE) as stream:
                message = stream.get_final_message()
        else:
            message = messages.create(**MESSAGE)
        turn.record_response(message, "anthropic")

    assert [event["model"] for event in sent("usage")] == ["claude-sonnet-5-6", "claude-opus-5-6"]


def test_a_fallback_in_mid_stream_is_billed_to_each_model(connect, provider, sent):
    def fell_back(events):
        block = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
        hop = {"type": "content_block_start", "index": 1, "content_block": block}
        events[4]["usage"] = {"input_tokens": 30, "cache_read_input_tokens": 0, "output_tokens": 9}
        events[4]["usage"]["iterations"] = [
            {"type": "message", "model": "a", "input_tokens": 25, "output_tokens": 3},
            {"type": "fallback_message", "model": "b", "input_tokens": 30, "output_tokens": 9},
        ]
        return [*events[:4], hop, *events[4:]]

    provider.script = [edited(fell_back)]

    list(connect(anthropic).beta.messages.create(**MESSAGE, stream=True))

    assert {event["model"]: event["usage"] for event in sent("usage")} == {
        "a": {"input_tokens": 25, "output_tokens": 3},
        "b": {"input_tokens": 30, "output_tokens": 9},
    }


def test_calls_belong_to_the_turn_in_whose_context_they_began(exporter, provider, sent):
    client = exporter.instrument(anthropic.AsyncAnthropic(base_url=provider.url, api_key="k"))

    async def converse(session, name, calls):
        with session.turn(name):
            await asyncio.gather(*(client.messages.create(**MESSAGE) for _ in range(calls)))
            return await client.messages.create(**MESSAGE, stream=True)

    async def main():
        async with client:
            with exporter.session("a1") as session:
                streams = await asyncio.gather(
                    converse(session, "ada", 2), converse(session, "bo", 4)
                )
                session.turn("cy")
                await client.messages.create(**MESSAGE)
                for stream in streams:
                    [event async for event in stream]
            await client.messages.create(**MESSAGE)

    asyncio.run(main())

    whose = Counter((e.get("agent_id"), e.get("participant_name")) for e in sent("usage"))
    assert whose == {("a1", "ada"): 3, ("a1", "bo"): 5, ("a1", "cy"): 1, (None, None): 1}


def test_a_guardrails_calls_carry_its_annotations(connect, provider, turn, sent):
    provider.script = [edited(lambda usual: usual | {"id": None})]

    for attempt in turn.guardrail("no_pii", "input"):
        with attempt:
            verdict = connect(openai).responses.create(**RESPONSE)
    turn.record_response(verdict, "openai")

    [event] = sent("usage")
    assert event["annotations"]["guardrail.name"] == "no_pii"


def test_a_guardrails_call_keeps_its_annotations_inside_a_watched_block(connect, turn, sent):
    for attempt in turn.guardrail("no_pii", "input"):
        with attempt, turn.llm("openai"):
            attempt.record_response(connect(openai).responses.create(**RESPONSE), "openai")

    [event] = sent("usage")
    assert event["annotations"]["guardrail.name"] == "no_pii"


def test_a_record_by_hand_gives_its_turn_to_a_call_that_had_none(connect, turn, sent, monkeypatch):
    monkeypatch.setattr("meterline.turn._UNOWNED_SECONDS", 60)

    turn.record_response(connect(openai).responses.create(**RESPONSE), "openai")

    [event] = sent("usage")
    assert (event["agent_id"], event["participant_name"]) == ("a1", "ada@example.com")


def test_a_chat_stream_that_is_recorded_by_hand_too_is_no_drop(connect, turn, sent, sink):
    with turn, connect(openai).chat.completions.stream(**CHAT) as stream:
        turn.record_response(stream.get_final_completion(), "openai")

    assert (len(sent("usage")), sink.drops()) == (1, {})
