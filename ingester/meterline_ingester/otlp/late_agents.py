"""Moves a call or a failure under its agent, when the agent's span arrived after it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from meterline_ingester.otlp.lineage import into_traces, read_links
from meterline_ingester.otlp.traces import Attribution, Link, attribution
from meterline_store.clock import MINUTE, SECOND
from meterline_store.connection import Store
from meterline_store.datasets import FAILURES, USAGE
from meterline_store.versions import revision_version

_STEP = 10 * MINUTE
_OVERLAP = 30 * SECOND
"""A span's events are stored just after its link. A sender that waits longer sends it again."""

_EVENTS_IN_A_REVISION = 250

_GREW = """
    (project_id, trace_id) IN (
        SELECT project_id, trace_id FROM otlp_spans
        WHERE (project_id, trace_id) IN (
            SELECT project_id, trace_id FROM otlp_spans
            WHERE arrived >= {start:UInt64} * 1000 AND arrived < {end:UInt64} * 1000)
        GROUP BY project_id, trace_id
        HAVING min(arrived) < max(arrived)
            AND max(agent_id != '' OR agent_name != '' OR session_id != ''))"""

# An event whose trace names a session but no agent keeps the agent of its resource.
_REVISE = """
    INSERT INTO TABLE_NAME
    SELECT * EXCEPT (place, labels) REPLACE ({version:UInt64} AS version, labels.1 AS agent_id,
        labels.2 AS agent_name, labels.3 AS agent_version, labels.4 AS session_id)
    FROM (
        SELECT *, indexOf({events:Array(String)}, event_id) AS place,
            if({agent_id:Array(String)}[place] = '',
                (toString(agent_id), toString(agent_name), toString(agent_version),
                    {session_id:Array(String)}[place]),
                ({agent_id:Array(String)}[place], {agent_name:Array(String)}[place],
                    {agent_version:Array(String)}[place], {session_id:Array(String)}[place])
            ) AS labels
        FROM TABLE_NAME FINAL
        WHERE project_id = {project:String} AND event_id IN {events:Array(String)}
            AND timestamp IN (
                SELECT fromUnixTimestamp64Milli(arrayJoin({times:Array(Int64)}), 'UTC'))
            AND labels != (agent_id, agent_name, agent_version, session_id))"""


class LateAgents:
    """A background job. It keeps nothing of its own, so after a start it reads every stored trace.

    A revision replaces a row under the same identity, so the event counts once throughout.
    Running it twice, or in two processes, does no harm.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._done_until = 0

    def attribute(self, now: int) -> Iterator[None]:
        """Yields between steps."""
        [first] = self._store.rows(
            "SELECT minOrNull(arrived) AS arrived FROM otlp_spans WHERE arrived >= {us:UInt64}",
            {"us": self._done_until * 1000},
        )
        if first["arrived"] is not None:
            for start in range(first["arrived"] // 1000, now + 1, _STEP):
                self._revise_traces(start, start + _STEP)
                yield
        self._done_until = now - _OVERLAP

    def _revise_traces(self, start: int, end: int) -> None:
        late: dict[tuple[str, str], list[tuple[Link, Attribution]]] = defaultdict(list)
        traces = into_traces(read_links(self._store, _GREW, {"start": start, "end": end}))
        for (project, _), trace in traces.items():
            for link in trace.links.values():
                if found := _learnt_later(trace.ancestry(link)):
                    if link.has_usage:
                        late[USAGE.events, project].append((link, found))
                    if link.has_model_failure or link.has_tool_failure:
                        late[FAILURES.events, project].append((link, found))
        for (table, project), changes in late.items():
            changes.sort(key=lambda change: change[0].ended)
            for at in range(0, len(changes), _EVENTS_IN_A_REVISION):
                self._revise(table, project, changes[at : at + _EVENTS_IN_A_REVISION])

    def _revise(self, table: str, project: str, changes: list[tuple[Link, Attribution]]) -> None:
        self._store.execute(
            _REVISE.replace("TABLE_NAME", table),
            {
                "project": project,
                "version": revision_version(),
                "events": [link.event_id for link, _ in changes],
                "times": [link.ended for link, _ in changes],
                **{
                    name: [getattr(found, name) for _, found in changes]
                    for name in Attribution._fields
                },
            },
        )


def _learnt_later(ancestry: list[Link]) -> Attribution | None:
    """The first span's attribution, if the spans that came with it did not settle that."""
    arrived = ancestry[0].arrived
    with_it = list(takewhile(lambda link: link.arrived == arrived, ancestry))
    found = attribution(ancestry)
    return found if found != attribution(with_it) else None
