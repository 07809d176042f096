"""Runs the failures report: issues, hourly trends and the latest events."""

from typing import Any, cast, get_args

from meterline.vocabulary import Outcome
from meterline_reports.completeness import IN_WINDOW, read_completeness
from meterline_reports.errors import RefusalError
from meterline_reports.failures.models import (
    PAGE,
    FailuresPage,
    FailuresQuery,
    Issue,
    Occurrence,
    Trend,
    show_fingerprint,
)
from meterline_reports.sightings import Sightings
from meterline_store.clock import DAY, MINUTE, SECOND, from_ms, now_ms
from meterline_store.connection import Row, Store
from meterline_store.datasets import FAILURE_RETENTION, FAILURES
from meterline_store.rollups.facts import Facts, Subquery

DEFAULT_LENGTH = 7 * DAY
MAX_DAYS = 31
MOST_AFFECTED = 10

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_BY_OUTCOME = ", ".join(f"sumIf(failures, outcome = '{name}') AS {name}" for name in OUTCOMES)


class FailuresReport:
    """Raises RefusalError when it is made, if the query makes no sense. Use it at once."""

    def __init__(self, store: Store, project: str, query: FailuresQuery) -> None:
        self._store, self._project, self._query = store, project, query
        self.window = window = query.window(DEFAULT_LENGTH)
        # A month of 31 days in which the clocks go back is an hour longer.
        if (window.local(window.end) - window.local(window.start)).total_seconds() * SECOND > (
            MAX_DAYS * DAY
        ):
            raise RefusalError(f"start and end may be at most {MAX_DAYS} days apart")
        self._sightings = Sightings(store, project)
        # Expired rows go only when ClickHouse next merges them; until then they must not show.
        self._start = min(max(window.start, now_ms() - FAILURE_RETENTION + MINUTE), window.end)
        self._facts = Facts(store, FAILURES, project, self._start, window.end)
        self._filters: dict[str, tuple[str, Any]] = {}
        if query.agent:
            self._filters["agent_id"] = "Array(String)", self._sightings.ids_for(query.agent)
        if query.category:
            self._filters["category"] = "Array(String)", [query.category]
        if query.fingerprint:
            self._filters["fingerprint"] = "Array(UInt64)", [int(query.fingerprint, 16)]
        self._where = " AND ".join(
            ["true", *(f"{c} IN {{only_{c}:{kind}}}" for c, (kind, _) in self._filters.items())]
        )
        self._bound = {f"only_{column}": values for column, (_, values) in self._filters.items()}

    def page(self) -> FailuresPage:
        query = self._query
        issue_offset, event_offset = (0, query.offset) if query.fingerprint else (query.offset, 0)
        ranked = self._ranked(issue_offset)
        trends = self._trends()
        events = self._events(trends, event_offset)
        return FailuresPage.model_construct(
            issues=self._issues(ranked[:PAGE]),
            trends=list(trends.values()),
            events=events[:PAGE],
            has_more=len(events if query.fingerprint else ranked) > PAGE,
            completeness=read_completeness(
                self._store, self._project, "failure", self.window, self._sightings
            ),
        )

    def _source(self, dimensions: set[str], measures: list[str], edges: list[int]) -> Subquery:
        facts = self._facts.select(sorted(dimensions | self._filters.keys()), measures, edges)
        return Subquery(f"{facts.sql} WHERE {self._where}", facts.parameters | self._bound)

    def _ranked(self, offset: int) -> list[int]:
        source = self._source({"fingerprint"}, ["failures"], [])
        rows = self._store.rows(
            f"""
            SELECT fingerprint FROM {source.sql} GROUP BY fingerprint
            ORDER BY sum(failures) DESC, fingerprint LIMIT {offset}, {PAGE + 1}
            """,
            source.parameters,
        )
        return [row["fingerprint"] for row in rows]

    def _issues(self, fingerprints: list[int]) -> list[Issue]:
        if not fingerprints:
            return []
        source = self._source({"fingerprint", "agent_id", "outcome"}, list(FAILURES.measures), [])
        rows = self._store.rows(
            f"""
            SELECT * FROM (
                SELECT fingerprint, sum(events) AS count, min(first) AS first_ms,
                    max(last) AS last_ms, {", ".join(f"sum({o}) AS all_{o}" for o in OUTCOMES)},
                    countIf(agent_id != '') AS agent_count,
                    groupArraySortedIf({MOST_AFFECTED})((-events, agent_id), agent_id != '') AS most
                FROM (
                    SELECT fingerprint, agent_id, sum(failures) AS events, {_BY_OUTCOME},
                        min(first_seen) AS first, max(last_seen) AS last
                    FROM {source.sql} AND fingerprint IN {{page:Array(UInt64)}}
                    GROUP BY fingerprint, agent_id
                )
                GROUP BY fingerprint
            ) AS counted
            INNER ANY JOIN (
                SELECT * FROM failure_issues
                WHERE project_id = {{project:String}} AND fingerprint IN {{page:Array(UInt64)}}
            ) AS known USING fingerprint
            ORDER BY indexOf({{page:Array(UInt64)}}, fingerprint)
            """,
            source.parameters | {"page": fingerprints},
        )
        return [self._issue(row) for row in rows]

    def _issue(self, row: Row) -> Issue:
        guardrail = {"name": row["guardrail_name"], "stage": row["guardrail_stage"]}
        issue = _classification(row) | {
            "guardrail": guardrail if guardrail["name"] else None,
            "count": row["count"],
            "outcomes": {name: row[f"all_{name}"] for name in OUTCOMES},
            "first_seen": from_ms(row["first_ms"]),
            "last_seen": from_ms(row["last_ms"]),
            "agents": [
                {"agent_id": agent, "agent_name": self._sightings.name(agent), "count": -negated}
                for negated, agent in row["most"]
            ],
            "agent_count": row["agent_count"],
        }
        return cast(Issue, issue)

    def _trends(self) -> dict[int, Trend]:
        hours = self.window.period_starts("hour") if self.window.start < self.window.end else []
        edges = [self._start, *(at for at in hours if at > self._start), self.window.end]
        source = self._source({"outcome"}, ["failures"], edges)
        starts, *counts = self._store.columns(
            f"""
            SELECT roundDown(toInt64(moment), {{hours:Array(Int64)}}) AS hour, {_BY_OUTCOME}
            FROM {source.sql} GROUP BY hour
            """,
            source.parameters | {"hours": [at // SECOND for at in hours] or [0]},
        ) or [()]
        found = dict(zip(starts, zip(*counts, strict=True), strict=True))
        none = (0,) * len(OUTCOMES)
        return {
            at: cast(
                Trend,
                dict(
                    zip(OUTCOMES, found.get(at // SECOND, none), strict=True),
                    hour=self.window.local(at),
                ),
            )
            for at in hours
        }

    def _events(self, trends: dict[int, Trend], offset: int) -> list[Occurrence]:
        """The trends say how far back this page can reach, so only those hours are read."""
        wanted, since = offset + PAGE + 1, self.window.end
        for at, trend in reversed(trends.items()):
            if wanted > 0 and (count := sum(trend[name] for name in OUTCOMES)):
                wanted, since = wanted - count, max(at, self._start)
        events = self._facts.events([(since, self.window.end)])
        # FINAL is applied before any filter, so the keys are found first, without it.
        narrowed = f"""AND {self._where} AND (timestamp, event_id) IN (
            SELECT timestamp, event_id FROM {FAILURES.events}
            WHERE {IN_WINDOW} AND {self._where})"""
        rows = self._store.rows(
            f"""
            SELECT *, toUnixTimestamp64Milli(timestamp) AS ms
            FROM {events.sql} {narrowed if self._filters else ""}
            ORDER BY timestamp DESC, event_id DESC LIMIT {offset}, {PAGE + 1}
            """,
            events.parameters | self._bound | {"start": since, "end": self.window.end},
        )
        return [self._occurrence(row) for row in rows]

    def _occurrence(self, row: Row) -> Occurrence:
        guardrail = row["guardrail"] | {"attempt": row["guardrail"]["attempt"] or None}
        optional = ("agent_id", "agent_version", "session_id", "provider", "model")
        occurrence = _classification(row) | {
            "event_id": row["event_id"],
            "timestamp": from_ms(row["ms"]),
            "outcome": row["outcome"],
            "agent_name": self._sightings.name(row["agent_id"]) or None,
            "guardrail": guardrail if guardrail["name"] else None,
            **{name: row[name] or None for name in optional},
        }
        return cast(Occurrence, occurrence)


def _classification(row: Row) -> Row:
    return {
        "fingerprint": show_fingerprint(row["fingerprint"]),
        "category": row["category"],
        "operation": row["operation"],
        **{name: row[name] or None for name in ("error_class", "error_code", "http_status")},
        "frames": [frame | {"column": frame["column"] or None} for frame in row["frames"]],
    }
