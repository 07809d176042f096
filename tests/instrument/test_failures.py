import asyncio

import anthropic
import openai
import pytest

from tests.instrument.provider import (
    MESSAGE,
    RESPONSE,
    USAGE,
    api,
    cut_after,
    edited,
    error,
    hang_up,
    stall_after,
)

every_api = pytest.mark.parametrize("operation", USAGE)
API_ERRORS = (openai.APIError, anthropic.APIError)


def facts(sent):
    names = ("outcome", "error_class", "error_code", "http_status")
    return [tuple(event.get(name) for name in names) for event in sent("failure")]


@every_api
def test_a_refused_call_fails_once_and_raises_as_before(
    connect, operation, provider, turn, sent, sink
):
    provider.script = [error(404, "not_found_error", code="SECRET")]
    resource, arguments = api(connect, operation)

    with pytest.raises(API_ERRORS, match="SECRET") as raised, turn.llm("any"):
        resource.create(**arguments)
    turn.record_failure(raised.value, "llm", operation)

    assert facts(sent) == [("failed", "NotFoundError", "not_found_error", 404)]
    [event] = sent("failure")
    assert (event["category"], event["operation"]) == ("llm", operation)
    assert (event["agent_id"], event["model"]) == ("a1", arguments["model"])
    assert not any(b"SECRET" in line for line in sink.lines)


@every_api
@pytest.mark.parametrize("streamed", [False, True])
def test_the_sdks_retries_and_its_recovery(connect, operation, streamed, provider, sent):
    provider.script = [hang_up, error(429, "rate_limit_error")]
    resource, arguments = api(connect, operation)

    list(resource.create(**arguments, stream=streamed))

    assert facts(sent) == [
        ("retry", "APIConnectionError", None, None),
        ("retry", "RateLimitError", "rate_limit_error", 429),
        ("recovered", "RateLimitError", "rate_limit_error", 429),
    ]
    assert [event["usage"] for event in sent("usage")] == [USAGE[operation]]


@pytest.mark.parametrize("operation", ["openai.responses", "anthropic.messages"])
def test_timeouts_until_the_retries_are_spent(connect, operation, provider, sent):
    provider.script = [stall_after(0)] * 2
    resource, arguments = api(connect, operation, max_retries=1, timeout=0.05)

    with pytest.raises(API_ERRORS):
        resource.create(**arguments)

    assert facts(sent) == [
        ("retry", "APITimeoutError", None, None),
        ("failed", "APITimeoutError", None, None),
    ]


@pytest.mark.parametrize(
    ("operation", "classified"),
    [
        ("openai.chat", ("APIError", "overloaded_error", None)),
        ("anthropic.messages", ("APIStatusError", "overloaded_error", None)),
    ],
)
def test_an_error_in_mid_stream_fails_once(connect, operation, classified, provider, turn, sent):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "SECRET"}}
    provider.script = [error(500, "api_error"), edited(lambda usual: [usual[0], overloaded])]
    resource, arguments = api(connect, operation)

    with pytest.raises(API_ERRORS) as raised, turn.llm("any"):
        list(resource.create(**arguments, stream=True))

    assert type(raised.value).__name__ == classified[0]
    assert facts(sent) == [
        ("retry", "InternalServerError", "api_error", 500),
        ("failed", *classified),
    ]


@every_api
def test_a_broken_stream_fails_once_and_is_billed_as_far_as_known(
    connect, operation, provider, turn, sent
):
    provider.script = [cut_after(2)]
    resource, arguments = api(connect, operation)

    with pytest.raises(API_ERRORS), turn.llm("any"), resource.stream(**arguments) as stream:
        stream.until_done()

    assert facts(sent) == [("failed", "APIConnectionError", None, None)]
    known = [USAGE[operation] | {"output_tokens": 1}] if operation == "anthropic.messages" else []
    assert [event["usage"] for event in sent("usage")] == known


def test_a_response_that_fails_without_raising_fails_once(connect, provider, sent):
    stated = {"code": "server_error", "message": "SECRET"}
    failed = {"status": "failed", "error": stated}

    def failing(events):
        last = {"type": "response.failed", "response": events[-1]["response"] | failed}
        return [events[0], {"type": "error", **stated}, last]

    provider.script = [edited(failing), edited(lambda usual: usual | failed)]
    responses = connect(openai).responses

    assert len(list(responses.create(**RESPONSE, stream=True))) == 3
    assert responses.create(**RESPONSE).status == "failed"

    assert facts(sent) == [("failed", "APIError", "server_error", None)] * 2
    assert [event["usage"] for event in sent("usage")] == [USAGE["openai.responses"]] * 2


def test_a_callers_cancellation_is_no_failure(exporter, provider, sent):
    provider.script = [stall_after(0), stall_after(1)]
    client = exporter.instrument(anthropic.AsyncAnthropic(base_url=provider.url, api_key="k"))
    events = []

    async def converse(streamed):
        async for event in await client.messages.create(**MESSAGE, stream=streamed):
            events.append(event)

    async def cancel(task, when):
        while not when:
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    async def main():
        async with client:
            await cancel(asyncio.create_task(converse(False)), when=provider.requests)
            await cancel(asyncio.create_task(converse(True)), when=events)

    asyncio.run(main())

    assert sent("failure") == []
    assert [event["usage"]["input_tokens"] for event in sent("usage")] == [25]


def test_an_error_that_a_framework_restates_counts_once(connect, provider, turn, sent):
    provider.script = [error(400, "invalid_request_error")]
    resource, request = api(connect, "openai.responses")

    with pytest.raises(RuntimeError), turn.llm("openai"):
        try:
            resource.create(**request)
        except Exception as refusal:
            raise RuntimeError from refusal

    assert [event["error_class"] for event in sent("failure")] == ["BadRequestError"]
