"""Moves a call or a failure under its agent, when the agent's span came in another request."""

from collections import defaultdict
from itertools import takewhile

from meterline_ingester.otlp.lineage import read_traces
from meterline_ingester.otlp.traces import Attribution, Link, attribution
from meterline_store.connection import Store
from meterline_store.datasets import FAILURES, USAGE

Change = tuple[Link, Attribution]

_CHANGES_A_STATEMENT = 1000
"""Each row is looked for among them one by one."""

# The next version beats the row that it copies and every redelivery, but not a reprice or an
# erasure that runs at the same moment. A trace that names only a session keeps the row's agent.
_REVISE = """
    INSERT INTO TABLE_NAME
    SELECT * EXCEPT (place, labels) REPLACE (version + 1 AS version, labels.1 AS agent_id,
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


def attribute_late(store: Store, links: list[Link]) -> None:
    """Revises the stored events at and below these spans. Doing so again changes nothing.

    Call it once the spans' own events are stored. Then, however the requests of a child and of
    its agent overlap, the later of their two calls finds both the event and the agent.
    """
    arriving = {link.event_id for link in links}
    late: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for (project, _), trace in read_traces(store, links).items():
        for link in trace.links.values():
            if link.has_usage or link.failure:
                ancestry = trace.ancestry(link)
                found = _learnt_elsewhere(ancestry)
                if found and any(each.event_id in arriving for each in ancestry):
                    if link.has_usage:
                        late[USAGE.events, project].append((link, found))
                    if link.failure:
                        late[FAILURES.events, project].append((link, found))
    for (table, project), changes in late.items():
        changes.sort(key=lambda change: change[0].ended)
        for at in range(0, len(changes), _CHANGES_A_STATEMENT):
            _revise(store, table, project, changes[at : at + _CHANGES_A_STATEMENT])


def _learnt_elsewhere(ancestry: list[Link]) -> Attribution | None:
    """The first span's attribution, if the spans that came with it did not settle that."""
    with_it = list(takewhile(lambda link: link.arrived == ancestry[0].arrived, ancestry))
    found = attribution(ancestry)
    return found if found != attribution(with_it) else None


def _revise(store: Store, table: str, project: str, changes: list[Change]) -> None:
    parameters = {
        "project": project,
        "events": [link.event_id for link, _ in changes],
        "times": [link.ended for link, _ in changes],
        **{name: [getattr(found, name) for _, found in changes] for name in Attribution._fields},
    }
    store.execute(_REVISE.replace("TABLE_NAME", table), parameters)
