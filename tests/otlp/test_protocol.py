import gzip

import orjson
import pytest
from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from meterline.vocabulary import MAX_BATCH_BYTES
from meterline_ingester.backlog import BusyError
from meterline_store.connection import StoreError
from tests.otlp.spans import ENDED, JSON, Sender, agent, by_agent, chat, encode, request
from tests.service import ADMIN_TOKEN, bearer


def read(sender, answer, kind):
    assert answer.headers["content-type"] == sender.media_type
    if sender.media_type == JSON:
        return json_format.Parse(answer.content, kind())
    return kind.FromString(answer.content)


def refusal(sender, body, headers=()):
    answer = sender.post(body, headers)
    return answer.status_code, read(sender, answer, Status).message


def test_gzip_and_empty_requests_succeed(either, project):
    body = gzip.compress(encode([chat()], either.media_type))
    for answer in (either.post(body, {"Content-Encoding": "gzip"}), either.post(b"")):
        assert answer.status_code == 200
        assert not read(either, answer, ExportTraceServiceResponse).HasField("partial_success")
    assert by_agent(project) == {None: (1, 1000)}


def test_json_takes_any_case_of_hex_plain_numbers_and_unknown_fields(project):
    sender, call = Sender(project, JSON), chat()
    sender.send(call)
    call |= {"spanId": call["spanId"].upper(), "endTimeUnixNano": ENDED, "novel": [{}]}
    other = chat()
    other["attributes"][-1]["value"] = {"intValue": 5}
    body = orjson.dumps(request([call, other]))
    assert sender.post(body, {"Content-Type": f"{JSON}; charset=utf-8"}).json() == {}
    assert by_agent(project) == {None: (2, 1005)}


def test_a_bad_span_costs_only_itself(either, project):
    bad = [chat(tokens=-1), chat(tokens="SECRET"), chat(spanId=""), chat(endTimeUnixNano="0")]
    answer = either.post(encode([chat(), *bad], either.media_type))
    partial = read(either, answer, ExportTraceServiceResponse).partial_success
    assert (answer.status_code, partial.rejected_spans) == (200, 4)
    assert all(field in partial.error_message for field in ("usage", "event_id", "timestamp"))
    assert "SECRET" not in partial.error_message
    assert by_agent(project) == {None: (1, 1000)}


def test_refusals_are_status_messages(either, project):
    assert refusal(either, b"SECRET") == (
        400,
        f"the body is not OTLP traces in {either.media_type}",
    )
    assert refusal(either, b"x", {"Content-Encoding": "gzip"})[0] == 400
    assert refusal(either, b"", bearer("wrong"))[0] == 401
    assert refusal(either, b"", bearer(project.token("usage")))[0] == 403
    assert "project's own token" in refusal(either, b"", bearer(ADMIN_TOKEN))[1]
    assert either.post(b"", {"Content-Type": "text/plain"}).status_code == 415


def test_the_limit_applies_after_decompression(sender):
    body = gzip.compress(bytes(MAX_BATCH_BYTES + 1), 1)
    assert refusal(sender, body, {"Content-Encoding": "gzip"})[0] == 413


@pytest.mark.parametrize(
    ("part", "method", "error", "status"),
    [
        ("store", "insert", StoreError, 503),
        ("store", "columns", StoreError, 503),
        ("store", "execute", StoreError, 503),
        ("pipeline", "submit", BusyError, 429),
    ],
)
def test_a_passing_fault_asks_for_a_retry_that_completes_the_work(
    sender, project, monkeypatch, part, method, error, status
):
    def fail(*arguments, **options):
        raise error("a fault")

    root = agent("lead")
    sender.send(chat(root))
    rest = [chat(root), root]
    with monkeypatch.context() as patch:
        patch.setattr(getattr(project.service, part), method, fail)
        answer = sender.post(encode(rest, sender.media_type))
    assert (answer.status_code, "retry-after" in answer.headers) == (status, True)
    assert read(sender, answer, Status).message
    sender.send(*rest)
    assert by_agent(project) == {"lead": (2, 2000)}
