"""Turns a request's spans into a batch of wire events."""

from typing import NamedTuple

import orjson

from meterline.labels import Fields
from meterline_ingester.otlp.attributes import Facts, Span
from meterline_ingester.otlp.calls import usage_fields
from meterline_ingester.otlp.failures import failure_of
from meterline_ingester.otlp.traces import Attribution, Link, Traces, attribution
from meterline_store.clock import from_ms


class _Found(NamedTuple):
    link: Link
    resource: Facts
    usage: Fields | None
    failure: Fields | None


class Conversion:
    """`links` join their traces, and those give the `batch`."""

    def __init__(self, project: str, spans: list[Span]) -> None:
        self.links: list[Link] = []
        self._project = project
        self._found: list[_Found] = []
        self._nameless: list[Fields] = []
        for span in spans:
            usage, failure = usage_fields(span.facts), failure_of(span)
            if span.trace_id and span.span_id:
                self.links.append(link := self._link(span, usage, failure))
                if span.facts.get("recorded_in") == project:
                    usage, failure = _beyond_the_exporters(link, usage, failure)
                if usage or failure:
                    self._found.append(_Found(link, span.resource, usage, failure))
            elif fields := usage or failure:
                # With no identity it cannot count once. The validator rejects and reports it.
                self._nameless.append(self._event(fields, "", span.ended_ms))

    def batch(self, traces: Traces) -> bytes:
        events = list(self._nameless)
        for link, resource, usage, failure in self._found:
            trace = traces[self._project, link.trace_id]
            agent = _or_the_resource(attribution(trace.ancestry(link)), resource)
            for fields, holds in ((usage, _has_usage), (failure, _has_model_failure)):
                if fields and (counted := trace.counted_as(link, holds) if holds(link) else link):
                    events.append(self._event(fields, counted.event_id, counted.ended) | agent)
        return b"\n".join(map(orjson.dumps, events))

    def in_pieces(self, traces: Traces) -> list[Link]:
        """The links of the traces that other requests have a part in, or may yet have."""
        split = {key for key, trace in traces.items() if not trace.came_whole()}
        return [link for link in self.links if (self._project, link.trace_id) in split]

    def _event(self, fields: Fields, event_id: str, ms: int) -> Fields:
        return {
            "project_id": self._project,
            "event_id": event_id,
            "timestamp": from_ms(ms),
            **fields,
        }

    def _link(self, span: Span, usage: Fields | None, failure: Fields | None) -> Link:
        label = span.facts.get
        return Link(
            project_id=self._project,
            trace_id=span.trace_id,
            span_id=span.span_id,
            parent_id="" if span.parent_id == span.span_id else span.parent_id,
            ended=span.ended_ms,
            has_usage=usage is not None and usage["usage"] is not None,
            failure=failure["category"] if failure else "",
            is_attempt="attempt" in span.facts,
            agent_id=label("agent_id", ""),
            agent_name=label("agent_name", ""),
            agent_version=label("agent_version", ""),
            session_id=label("session_id", ""),
        )


def _beyond_the_exporters(
    link: Link, usage: Fields | None, failure: Fields | None
) -> tuple[Fields | None, Fields | None]:
    """What to store of a call that an instrumented client recorded as well.

    Usage with a response id stays, since reports count it only if the exporter's is missing.
    """
    return (
        usage if usage and "response_id" in usage else None,
        None if _has_model_failure(link) else failure,
    )


def _has_usage(link: Link) -> bool:
    return link.has_usage


def _has_model_failure(link: Link) -> bool:
    return link.failure == "llm"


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
