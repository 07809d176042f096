"""Builds trace requests in both encodings, and posts them."""

import base64
import os

import orjson
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.service import T0, bearer

JSON, PROTOBUF = "application/json", "application/x-protobuf"
ENDED = int(T0.timestamp()) * 10**9
CHAT = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "gpt-6.1-sol",
}
_KINDS = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}


def attributes(values):
    return [
        {"key": key, "value": {_KINDS[type(value)]: str(value) if type(value) is int else value}}
        for key, value in values.items()
    ]


def span(values=(), parent=None, **fields):
    return {
        "traceId": parent["traceId"] if parent else os.urandom(16).hex(),
        "spanId": os.urandom(8).hex(),
        "parentSpanId": parent["spanId"] if parent else "",
        "endTimeUnixNano": str(ENDED),
        "attributes": attributes(dict(values)),
    } | fields


def chat(parent=None, tokens=1000, more=(), **fields):
    """Costs $0.002 for a thousand tokens."""
    return span(CHAT | {"gen_ai.usage.input_tokens": tokens} | dict(more), parent, **fields)


def agent(name, parent=None, more=()):
    values = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return span(values | dict(more), parent)


def failed(values, parent=None, exception="KeyError"):
    details = {"exception.type": exception, "exception.message": "SECRET"}
    events = [{"name": "exception", "attributes": attributes(details)}]
    return span(values, parent, status={"code": 2, "message": "SECRET"}, events=events)


def tool(parent=None, **options):
    values = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "quote_total"}
    return failed(values, parent, **options)


def request(spans, resource=()):
    group = {"resource": {"attributes": attributes(dict(resource))}}
    return {"resourceSpans": [group | {"scopeSpans": [{"spans": list(spans)}]}]}


def encode(spans, media_type, resource=()):
    if media_type == JSON:
        return orjson.dumps(request(spans, resource))
    spans = [each.copy() for each in spans]
    for each in spans:
        for key in ("traceId", "spanId", "parentSpanId"):
            each[key] = base64.b64encode(bytes.fromhex(each[key])).decode()
    return ParseDict(request(spans, resource), ExportTraceServiceRequest()).SerializeToString()


class Sender:
    def __init__(self, project, media_type=PROTOBUF):
        self.project, self.media_type, self.token = project, media_type, project.token("ingest")

    def post(self, body, headers=()):
        headers = bearer(self.token) | {"Content-Type": self.media_type} | dict(headers)
        return self.project.service.http.post("/v1/traces", content=body, headers=headers)

    def send(self, *spans, resource=()):
        """Posts the spans, which must all be accepted."""
        answer = self.post(encode(spans, self.media_type, resource))
        assert (answer.status_code, answer.content) in ((200, b""), (200, b"{}"))


def by_agent(project):
    """Each agent's calls and tokens."""
    rows = project.report("llm_proxy_usage", group_by="agent")["usage"]
    return {row["agent_id"]: (row["calls"], row["total_tokens"]) for row in rows}
