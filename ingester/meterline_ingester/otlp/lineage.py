"""Stores the shape of arriving traces, and reads back what earlier requests brought."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fastapi.concurrency import run_in_threadpool

from meterline_ingester.otlp.traces import Link, Trace
from meterline_store.clock import HOUR, now_us
from meterline_store.connection import Parameters, Store

Traces = dict[tuple[str, str], Trace]
"""By project and trace id."""

_NESTED_WITHIN_US = HOUR * 1000
_MAX_SPANS_OF_A_TRACE = 20_000

_EARLIER_PIECES = """
    arrived > {since:UInt64} AND arrived != {arrived:UInt64} AND (project_id, trace_id) IN (
        SELECT project_id, trace_id FROM otlp_spans WHERE arrived = {arrived:UInt64})"""


def read_links(store: Store, condition: str, parameters: Parameters) -> list[Link]:
    """The rows that meet `condition`; of a very long trace, the latest."""
    columns = store.columns(
        f"SELECT {', '.join(Link._fields)} FROM otlp_spans WHERE {condition}"
        f" ORDER BY arrived DESC LIMIT {_MAX_SPANS_OF_A_TRACE} BY project_id, trace_id",
        parameters,
    )
    return list(map(Link, *columns)) if columns else []


def into_traces(links: Iterable[Link]) -> Traces:
    grouped = defaultdict(list)
    for link in links:
        grouped[link.project_id, link.trace_id].append(link)
    return {key: Trace(group) for key, group in grouped.items()}


@dataclass(eq=False)
class _Request:
    links: list[Link]
    traces: Traces = field(default_factory=dict)


class Lineage:
    """Requests that come while one is being written share the next insert."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writing = asyncio.Lock()
        self._waiting: set[_Request] = set()

    async def join(self, links: list[Link]) -> tuple[list[Link], Traces]:
        """The links, stamped with their arrival and stored, and their traces. Raises StoreError.

        Each process writes before it reads, so of two that race at least one sees the other.
        """
        request = _Request(links)
        self._waiting.add(request)
        async with self._writing:
            if links and not request.traces:
                group, self._waiting = self._waiting | {request}, set()
                await run_in_threadpool(self._write_and_read, group)
            self._waiting.discard(request)
        return request.links, request.traces

    def _write_and_read(self, group: set[_Request]) -> None:
        arrived = now_us()
        for request in group:
            request.links = [link._replace(arrived=arrived) for link in request.links]
        links = [link for request in group for link in request.links]
        self._store.insert("otlp_spans", [link._asdict() for link in links])
        window = {"since": arrived - _NESTED_WITHIN_US, "arrived": arrived}
        traces = into_traces(links + read_links(self._store, _EARLIER_PIECES, window))
        for request in group:
            request.traces = traces
