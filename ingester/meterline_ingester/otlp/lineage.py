"""Stores the shape of arriving traces, and reads back what other requests brought."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from itertools import starmap

from meterline_ingester.otlp.traces import Link, Trace, Traces
from meterline_store.clock import now_us
from meterline_store.connection import Store

_MAX_SPANS_OF_A_TRACE = 20_000

_OTHER_PIECES = f"""
    SELECT {", ".join(field.name for field in fields(Link))} FROM otlp_spans
    PREWHERE project_id IN {{projects:Array(String)}} AND trace_id IN {{traces:Array(String)}}
        AND arrived != {{known:UInt64}}
    ORDER BY arrived DESC LIMIT {_MAX_SPANS_OF_A_TRACE} BY project_id, trace_id
    SETTINGS max_threads = 1"""


def join_traces(store: Store, links: list[Link]) -> Traces:
    """Stamps the links with their arrival, stores them and returns their traces.

    Each process writes before it reads, so of two that race at least one sees the other.
    """
    arrived = now_us()
    for link in links:
        link.arrived = arrived
    store.insert("otlp_spans", [vars(link) for link in links])
    return _into_traces([*links, *_stored(store, links, known=arrived)])


def read_traces(store: Store, links: list[Link]) -> Traces:
    """The traces of links that are stored already, as they are now."""
    return _into_traces([*_stored(store, links, known=0), *links])


def _stored(store: Store, links: list[Link], known: int) -> Iterator[Link]:
    """The rows of these links' traces, but for one arrival; of a very long trace, the latest."""
    projects = list({link.project_id for link in links})
    traces = list({link.trace_id for link in links})
    columns = store.columns(_OTHER_PIECES, {"projects": projects, "traces": traces, "known": known})
    return starmap(Link, zip(*columns, strict=True))


def _into_traces(links: list[Link]) -> Traces:
    grouped = defaultdict(list)
    for link in links:
        grouped[link.project_id, link.trace_id].append(link)
    return {key: Trace(group) for key, group in grouped.items()}
