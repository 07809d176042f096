"""Turns a request's spans into a batch of wire events."""

from operator import attrgetter
from typing import Any

import orjson

from meterline_ingester.otlp.attributes import Facts, Span
from meterline_ingester.otlp.calls import usage_fields
from meterline_ingester.otlp.failures import failure_of
from meterline_ingester.otlp.lineage import Traces
from meterline_ingester.otlp.traces import Attribution, Holds, Link, attribution
from meterline_store.clock import from_ms

Fields = dict[str, Any]

_USAGE: Holds = attrgetter("has_usage")
_MODEL_FAILURE: Holds = attrgetter("has_model_failure")


class Conversion:
    """`links` go to the lineage, and what that returns gives the `batch`."""

    def __init__(self, project: str, spans: list[Span]) -> None:
        self.links: list[Link] = []
        self._project = project
        self._found: list[tuple[Facts, Fields | None, Fields | None]] = []
        self._nameless: list[Fields] = []
        for span in spans:
            usage, failure = usage_fields(span.facts), failure_of(span)
            if not (span.trace_id and span.span_id):
                # With no identity it cannot count once. The validator rejects and reports it.
                if fields := usage or failure:
                    self._nameless.append(self._event(fields, "", span.ended_ms))
            elif usage or failure or span.parent_id or span.facts:
                self.links.append(self._link(span, usage, failure))
                self._found.append((span.resource, usage, failure))

    def batch(self, links: list[Link], traces: Traces) -> bytes:
        events = list(self._nameless)
        for link, (resource, usage, failure) in zip(links, self._found, strict=True):
            if not (usage or failure):
                continue
            trace = traces[self._project, link.trace_id]
            agent = _or_the_resource(attribution(trace.ancestry(link)), resource)
            for fields, holds in ((usage, _USAGE), (failure, _MODEL_FAILURE)):
                if fields and (counted := trace.counted_as(link, holds) if holds(link) else link):
                    events.append(self._event(fields, counted.event_id, counted.ended) | agent)
        return b"\n".join(map(orjson.dumps, events))

    def _event(self, fields: Fields, event_id: str, ms: int) -> Fields:
        return {
            "project_id": self._project,
            "event_id": event_id,
            "timestamp": from_ms(ms),
            **fields,
        }

    def _link(self, span: Span, usage: Fields | None, failure: Fields | None) -> Link:
        category = failure["category"] if failure else None
        label = span.facts.get
        return Link(
            project_id=self._project,
            trace_id=span.trace_id,
            span_id=span.span_id,
            parent_id="" if span.parent_id == span.span_id else span.parent_id,
            arrived=0,
            ended=span.ended_ms,
            has_usage=usage is not None and usage["usage"] is not None,
            has_model_failure=category == "llm",
            has_tool_failure=category == "tool",
            agent_id=label("agent_id", ""),
            agent_name=label("agent_name", ""),
            agent_version=label("agent_version", ""),
            session_id=label("session_id", ""),
        )


def _or_the_resource(found: Attribution, resource: Facts) -> Fields:
    """Without an agent in the trace, the one that the resource names, or else its service."""
    agent = found._asdict()
    if not found.agent_id:
        service = resource.get("service", "")
        if "agent_id" in resource or service.startswith("unknown_service"):
            service = None
        agent["agent_id"] = resource.get("agent_id")
        agent["agent_name"] = resource.get("agent_name", service)
        agent["agent_version"] = resource.get("agent_version")
    return agent
