import copy
import random

import orjson
import pytest

from meterline_ingester.otlp.attributes import ALLOWED
from meterline_ingester.otlp.conversion import Conversion
from meterline_ingester.otlp.encodings import MAX_SPANS, MAX_VALUES, MalformedError, encoding_of
from meterline_ingester.otlp.traces import Trace
from tests.otlp.spans import (
    CHAT,
    JSON,
    PROTOBUF,
    Sender,
    agent,
    by_agent,
    chat,
    encode,
    failed,
    request,
    tool,
)

SCALARS = [True, 0, -1, 7, 2**63 - 1, 0.5, 1e308, "", "²", "٤٢٩", "9" * 600, "\0\n'\\", "chat"]
ODD = [*SCALARS, None, [], {}, [[]], [None], {"intValue": []}, 2**64 - 1, "-1", "f" * 16]


def sample(rng):
    root = agent("lead")
    odd = [{key: rng.choice(SCALARS) for key in rng.sample(sorted(ALLOWED), 4)} for _ in range(2)]
    spans = [chat(root, more=odd[0]), failed(CHAT | odd[1], root), tool(root), root]
    ids = {each["spanId"]: rng.randbytes(8).hex() for each in spans}
    trace = {"traceId": rng.randbytes(16).hex()}
    return [
        each | trace | {key: ids.get(each[key], "") for key in ("spanId", "parentSpanId")}
        for each in spans
    ]


def places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def bodies(media_type, count):
    """Requests with odd attributes, and most with changed bytes or values of the wrong type."""
    rng = random.Random(5)
    for _ in range(count):
        if media_type == JSON and rng.random() < 0.7:
            tree = request(sample(rng))
            for node, key in rng.sample(list(places(tree)), 2):
                node[key] = copy.deepcopy(rng.choice(ODD))
            yield orjson.dumps(tree)
        else:
            body = bytearray(encode(sample(rng), media_type))
            for _ in range(rng.randrange(3)):
                at = rng.randrange(len(body))
                body[at : at + rng.choice((0, 1, 1, 1, 9))] = rng.randbytes(1)
            yield bytes(body)


@pytest.mark.parametrize("media_type", [PROTOBUF, JSON])
def test_a_damaged_request_is_converted_or_called_malformed(media_type):
    outcomes = set()
    for body in bodies(media_type, 1000):
        try:
            conversion = Conversion("p", encoding_of(media_type).decode(body))
        except MalformedError:
            outcomes.add("malformed")
        else:
            trace = Trace(conversion.links)
            batch = conversion.batch({("p", link.trace_id): trace for link in conversion.links})
            outcomes.update(orjson.loads(line)["type"] for line in batch.splitlines())
    assert outcomes == {"malformed", "usage", "failure"}


def test_no_damaged_request_gives_a_server_error(either, project):
    statuses = {either.post(body).status_code for body in bodies(either.media_type, 30)}
    assert statuses == {200, 400}
    assert by_agent(project)["lead"]


def field(number, data):
    size, varint = len(data), bytearray()
    while size > 127:
        varint.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *varint, size]) + data


def in_a_span(data):
    return field(1, field(2, field(2, data)))


def nested_arrays(depth):
    value = b""
    for _ in range(depth):
        value = field(5, field(1, value))
    return in_a_span(field(9, field(2, value)))


def json_spans(count):
    return orjson.dumps(request([{}] * count))


@pytest.mark.parametrize(
    ("media_type", "body", "status", "cause"),
    [
        (JSON, lambda: b"[" * 500_000 + b"]" * 500_000, 400, "not OTLP"),
        (JSON, lambda: json_spans(MAX_SPANS + 1), 413, "100,000 spans"),
        (JSON, lambda: json_spans(MAX_VALUES), 413, "4,000,000 values"),
        (PROTOBUF, lambda: nested_arrays(2000), 400, "not OTLP"),
        (PROTOBUF, lambda: b"\x7b" * 500_000, 400, "not OTLP"),
        (PROTOBUF, lambda: field(1, field(2, b"\x12\0" * (MAX_SPANS + 1))), 413, "100,000 spans"),
        (PROTOBUF, lambda: b"\x0a\0" * (MAX_SPANS + 1), 413, "100,000 resources"),
        (PROTOBUF, lambda: in_a_span(b"\x4a\0" * MAX_VALUES), 413, "4,000,000 values"),
        (PROTOBUF, lambda: in_a_span(b"\xca\0\0" * MAX_VALUES), 413, "4,000,000 values"),
    ],
)
def test_deep_and_huge_requests_are_refused(project, media_type, body, status, cause):
    answer = Sender(project, media_type).post(body())
    assert (answer.status_code, cause.encode() in answer.content) == (status, True)
