"""What is known of issues whatever the window: their classification, span of life and state."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from meterline_reports.errors import NotFoundError
from meterline_reports.failures.models import Classification, KnownIssue, show_fingerprint
from meterline_reports.failures.states import (
    LATEST_CHANGES,
    Change,
    State,
    StateRequest,
    Status,
    record_change,
    state_of,
    status,
)
from meterline_store.clock import DAY, from_ms, now_ms
from meterline_store.connection import Parameters, Row, Store
from meterline_store.datasets import FAILURE_RETENTION

_IN_PROJECT = "project_id = {project:String}"
_CLASSIFIERS = (
    "category, operation, error_class, error_code, http_status, guardrail_name, guardrail_stage"
)


@dataclass(frozen=True)
class IssueRecord:
    """Times are in milliseconds. The last four are explained at the table failure_issues."""

    project: str
    fingerprint: int
    classification: Classification
    change: Change
    first_ever: int
    last_ever: int
    first_broken: int | None
    last_broken: int | None
    last_live: int | None
    last_passed: int | None

    def shown(self, now: int) -> KnownIssue:
        return {
            **self.classification,
            **status(self.change, self.last_broken, now),
            "first_seen_ever": from_ms(self.first_ever),
            "last_seen_ever": from_ms(self.last_ever),
        }


def classification(row: Row, guardrail: Any) -> Classification:
    return {
        "fingerprint": show_fingerprint(row["fingerprint"]),
        "category": row["category"],
        "operation": row["operation"],
        "error_class": row["error_class"] or None,
        "error_code": row["error_code"] or None,
        "http_status": row["http_status"] or None,
        "frames": [frame | {"column": frame["column"] or None} for frame in row["frames"]],
        "guardrail": guardrail if guardrail["name"] else None,
    }


def read_issues(store: Store, which: str, parameters: Parameters) -> list[IssueRecord]:
    """`which` is a condition on `project_id` and `fingerprint`."""
    rows = store.rows(
        f"""
        SELECT * EXCEPT (first_ever, last_ever), toUnixTimestamp64Milli(first_ever) AS first_ms,
            toUnixTimestamp64Milli(last_ever) AS last_ms
        FROM (SELECT * FROM failure_issues FINAL PREWHERE {which}) AS issues
        LEFT JOIN ({LATEST_CHANGES.format(which=which)}) AS changes USING (project_id, fingerprint)
        """,
        parameters,
    )
    return [
        IssueRecord(
            row["project_id"],
            row["fingerprint"],
            classification(row, {"name": row["guardrail_name"], "stage": row["guardrail_stage"]}),
            Change.of(row),
            *(row[name] for name in ("first_ms", "last_ms")),
            *(row[name] for name in ("first_broken", "last_broken", "last_live", "last_passed")),
        )
        for row in rows
    ]


def issues_by_fingerprint(
    store: Store, project: str, fingerprints: Collection[int]
) -> dict[int, IssueRecord]:
    found = read_issues(
        store,
        f"{_IN_PROJECT} AND fingerprint IN {{these:Array(UInt64)}}",
        {"project": project, "these": list(fingerprints)},
    )
    return {issue.fingerprint: issue for issue in found}


def find_issue(store: Store, project: str, fingerprint: str, now: int) -> IssueRecord:
    """Raises NotFoundError."""
    for issue in issues_by_fingerprint(store, project, [int(fingerprint, 16)]).values():
        if issue.last_ever > now - FAILURE_RETENTION:
            return issue
    raise NotFoundError(
        "the project has no issue with this fingerprint "
        f"(an issue is kept for {FAILURE_RETENTION // DAY} days after its last failure)"
    )


def related_issues(store: Store, issue: IssueRecord, most: int, now: int) -> list[IssueRecord]:
    """Those that differ only in their frames, latest first."""
    found = read_issues(
        store,
        f"""{_IN_PROJECT} AND fingerprint IN (
            SELECT fingerprint FROM failure_issues
            WHERE {_IN_PROJECT} AND fingerprint != {{this:UInt64}}
                AND last_ever > fromUnixTimestamp64Milli({{kept:Int64}})
                AND ({_CLASSIFIERS}) IN (
                    SELECT {_CLASSIFIERS} FROM failure_issues
                    WHERE {_IN_PROJECT} AND fingerprint = {{this:UInt64}})
            GROUP BY fingerprint ORDER BY max(last_ever) DESC, fingerprint LIMIT {most})""",
        {"project": issue.project, "this": issue.fingerprint, "kept": now - FAILURE_RETENTION},
    )
    return sorted(found, key=lambda each: (-each.last_ever, each.fingerprint))


def changed_states(store: Store, project: str, now: int) -> dict[int, State]:
    """The state of every issue that someone has changed. All others are open."""
    rows = store.rows(
        f"""
        SELECT * FROM ({LATEST_CHANGES.format(which=_IN_PROJECT)}) AS changes
        INNER JOIN (
            SELECT fingerprint, max(last_broken) AS broken FROM failure_issues
            WHERE {_IN_PROJECT} GROUP BY fingerprint
        ) AS issues USING fingerprint
        """,
        {"project": project},
    )
    return {row["fingerprint"]: state_of(Change.of(row), row["broken"], now) for row in rows}


def set_state(
    store: Store, project: str, fingerprint: str, request: StateRequest, author: str
) -> Status:
    """Raises NotFoundError or InvalidError."""
    now = now_ms()
    issue = find_issue(store, project, fingerprint, now)
    change = record_change(store, project, issue.fingerprint, request, author, issue.change)
    return status(change, issue.last_broken, now)
