"""Runs the failures report: issues, hourly trends and the latest events."""

from meterline_reports.completeness import read_completeness
from meterline_reports.failures.issues import changed_states, issues_by_fingerprint
from meterline_reports.failures.models import (
    OUTCOMES,
    PAGE,
    AffectedAgent,
    FailuresPage,
    FailuresQuery,
    Issue,
    Occurrence,
    Sort,
    Trend,
)
from meterline_reports.failures.selection import Selection, hourly_window
from meterline_reports.failures.states import State
from meterline_reports.failures.tallies import tallies
from meterline_store.clock import from_ms
from meterline_store.connection import Store

MOST_AFFECTED = 10

_RANKINGS: dict[Sort, str] = {
    "count": "SELECT fingerprint, sum(failures) AS rank FROM {facts} GROUP BY fingerprint",
    "latest": "SELECT fingerprint, max(last_seen) AS rank FROM {facts} GROUP BY fingerprint",
    "newest": """
        SELECT fingerprint, min(first_ever) AS rank FROM failure_issues
        WHERE project_id = {{project:String}} AND fingerprint IN (SELECT fingerprint FROM {facts})
        GROUP BY fingerprint""",
}


class FailuresReport:
    """Raises RefusalError when it is made, if the query makes no sense. Use it at once."""

    def __init__(self, store: Store, project: str, query: FailuresQuery) -> None:
        self._store, self._project, self._query = store, project, query
        self.window = hourly_window(query)
        self._selection = selection = Selection(store, project, self.window)
        if query.agent:
            selection.keep("agent_id", selection.sightings.ids_for(query.agent))
        if query.category:
            selection.keep("category", [query.category])
        if query.fingerprint:
            selection.keep("fingerprint", [int(query.fingerprint, 16)])
        if query.outcome:
            selection.keep("outcome", query.outcome)
        if query.state:
            self._keep_states(query.state)

    def page(self) -> FailuresPage:
        query, selection = self._query, self._selection
        issue_offset, event_offset = (0, query.offset) if query.fingerprint else (query.offset, 0)
        ranked = self._ranked(issue_offset)
        trends = selection.hourly()
        events = self._events(trends, event_offset)
        return FailuresPage.model_construct(
            issues=self._issues(ranked[:PAGE]) if ranked else [],
            trends=list(trends.values()),
            trend_starts=[self.window.local(at) for at in selection.steps()],
            events=events[:PAGE],
            has_more=len(events if query.fingerprint else ranked) > PAGE,
            completeness=read_completeness(
                self._store, self._project, "failure", self.window, selection.sightings
            ),
        )

    def _keep_states(self, wanted: list[State]) -> None:
        # Issues that nobody has touched are open, and are not listed anywhere.
        others = "open" in wanted
        states = changed_states(self._store, self._project, self._selection.now)
        listed = [issue for issue, state in states.items() if (state in wanted) != others]
        self._selection.keep("fingerprint", listed, others=others)

    def _ranked(self, offset: int) -> list[int]:
        source = self._selection.facts({"fingerprint"}, ["failures", "last_seen"])
        rows = self._store.rows(
            f"""
            {_RANKINGS[self._query.sort].format(facts=source.sql)}
            ORDER BY rank DESC, fingerprint LIMIT {offset}, {PAGE + 1}
            """,
            source.parameters,
        )
        return [row["fingerprint"] for row in rows]

    def _issues(self, fingerprints: list[int]) -> list[Issue]:
        known = issues_by_fingerprint(self._store, self._project, fingerprints)
        counted = tallies(self._selection, fingerprints)
        affected = self._affected(fingerprints)
        issues: list[Issue] = []
        # An issue is recorded a moment after its first event; until then it is left out.
        for fingerprint in (each for each in fingerprints if each in known and each in counted):
            tally, (agents, agent_count) = counted[fingerprint], affected.get(fingerprint, ([], 0))
            issues.append(
                {
                    **known[fingerprint].shown(self._selection.now),
                    "count": sum(tally.trend),
                    "outcomes": tally.outcomes,
                    "first_seen": from_ms(tally.first_seen),
                    "last_seen": from_ms(tally.last_seen),
                    "agents": agents,
                    "agent_count": agent_count,
                    "trend": tally.trend,
                }
            )
        return issues

    def _affected(self, fingerprints: list[int]) -> dict[int, tuple[list[AffectedAgent], int]]:
        """For each issue, the most affected agents and how many there are in all."""
        source = self._selection.facts({"fingerprint", "agent_id"}, ["failures"])
        rows = self._store.rows(
            f"""
            SELECT fingerprint, count() AS agent_count,
                groupArraySorted({MOST_AFFECTED})((-events, agent_id)) AS most
            FROM (
                SELECT fingerprint, agent_id, sum(failures) AS events
                FROM {source.sql} AND fingerprint IN {{these:Array(UInt64)}}
                GROUP BY fingerprint, agent_id
            )
            WHERE agent_id != '' GROUP BY fingerprint
            """,
            source.parameters | {"these": fingerprints},
        )
        name = self._selection.sightings.name
        return {
            row["fingerprint"]: (
                [
                    {"agent_id": agent, "agent_name": name(agent), "count": -negated}
                    for negated, agent in row["most"]
                ],
                row["agent_count"],
            )
            for row in rows
        }

    def _events(self, trends: dict[int, Trend], offset: int) -> list[Occurrence]:
        """The trends say how far back this page can reach, so only those hours are read."""
        wanted, since = offset + PAGE + 1, self.window.end
        for at, trend in reversed(trends.items()):
            if wanted > 0 and (count := sum(trend[name] for name in OUTCOMES)):
                wanted, since = wanted - count, at
        return self._selection.occurrences(offset, newest_first=True, since=since)
