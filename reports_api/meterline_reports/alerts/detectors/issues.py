"""New issues, regressions, and guardrails that are passing on error."""

from collections.abc import Iterator

from meterline_reports.alerts.signals import LOOKBACK, Kind, Signal, page, shown_time
from meterline_reports.failures.issues import IssueRecord, read_issues
from meterline_reports.failures.states import state_of
from meterline_reports.failures.wording import positions_of, title_of
from meterline_store.connection import Store

_STIRRING = """(project_id, fingerprint) IN (
    SELECT project_id, fingerprint FROM failure_issues
    WHERE (project_id, fingerprint) IN (
        SELECT project_id, fingerprint FROM failure_issues WHERE last_live >= {since:Int64})
    GROUP BY project_id, fingerprint
    HAVING min(first_broken) >= {young:Int64} OR max(last_passed) >= {since:Int64}
        OR (project_id, fingerprint) IN (
            SELECT project_id, fingerprint FROM issue_states WHERE state = 'resolved'))"""


def broken_issues(store: Store, since: int, now: int) -> Iterator[list[Signal]]:
    issues = read_issues(store, _STIRRING, {"since": since, "young": now - LOOKBACK})
    yield [signal for issue in issues for signal in issue_signals(issue, now)]


def issue_signals(issue: IssueRecord, now: int) -> Iterator[Signal]:
    """Only a live `failed` or `passed_on_error` event counts, and never for an ignored issue."""
    state, title = state_of(issue.change, issue.last_live, now), title_of(issue.classification)
    if issue.last_live is None or state in ("ignored", "resolved"):
        return
    if state == "regressed":
        resolution = f"{issue.fingerprint:x}:{issue.change.version}"
        resolved = f"by {issue.change.changed_by} at {shown_time(issue.change.at)}"
        yield about(
            issue,
            "regression",
            resolution,
            issue.last_live,
            f"Regression: {title}",
            Resolved=resolved,
        )
    if issue.last_passed is not None:
        # By rule, since one broken rule can fail in several ways.
        guardrail = issue.classification["guardrail"]
        rule = guardrail["name"] if guardrail else issue.classification["operation"]
        summary = f"Guardrail {rule} is letting turns through unchecked: {title}"
        yield about(issue, "guardrail_passing", rule, issue.last_passed, summary)
    elif state == "open" and issue.first_broken is not None:
        subject = f"{issue.fingerprint:x}"
        yield about(issue, "new_issue", subject, issue.first_broken, f"New issue: {title}")


def about(
    issue: IssueRecord, kind: Kind, subject: str, at: int, summary: str, **details: str
) -> Signal:
    fingerprint = issue.classification["fingerprint"]
    facts = {
        "Issue": fingerprint,
        "Line and column": positions_of(issue.classification),
        "First seen": shown_time(issue.first_ever),
    }
    link = page(f"/failures/{fingerprint}", issue.project)
    return Signal(issue.project, kind, subject, at, summary, link, facts | details, fingerprint)
