"""The issue stream, one issue, and one session's failures."""

import shlex
from typing import Annotated, Literal, get_args

from fastapi import Depends, Form, Query, Response

from meterline.vocabulary import Category, Outcome
from meterline_reports.dashboard.charts import hourly_chart
from meterline_reports.dashboard.exports import AsCsv, page_as_csv
from meterline_reports.dashboard.formats import words
from meterline_reports.dashboard.periods import Period
from meterline_reports.dashboard.rendering import page_router, redirect, render
from meterline_reports.dashboard.tables import PageNumber, Table
from meterline_reports.dashboard.view import View, Viewing
from meterline_reports.dashboard.viewer import OWN_FORM
from meterline_reports.failures.agent_context import AgentQuery, agent_context
from meterline_reports.failures.issue_context import issue_context
from meterline_reports.failures.issues import set_state
from meterline_reports.failures.models import PAGE, FailuresQuery, Fingerprint, Sort
from meterline_reports.failures.report import FailuresReport
from meterline_reports.failures.session_context import SessionQuery, session_context
from meterline_reports.failures.states import Setting, State, StateRequest
from meterline_reports.windows import WindowQuery
from meterline_store.clock import HOUR, from_ms, to_ms

Tab = Literal["unresolved", "regressed", "resolved", "ignored", "all"]

_TABS: dict[Tab, list[State]] = {
    "unresolved": ["open", "regressed"],
    "regressed": ["regressed"],
    "resolved": ["resolved"],
    "ignored": ["ignored"],
    "all": [],
}
_WORST_FIRST = ("failed", "passed_on_error", "rejected", "retry", "recovered")
_COLORS = {outcome: outcome for outcome in _WORST_FIRST}
_CLASSIFICATION = "fingerprint category operation error_class error_code http_status frames"
_ISSUE_FIELDS = f"{_CLASSIFICATION} state count outcomes first_seen last_seen agents"
_EVENT_FIELDS = (
    "timestamp event_id session_id outcome agent_id agent_name agent_version provider model "
    f"{_CLASSIFICATION} guardrail"
)

router = page_router()


async def _on_call(view: Viewing) -> View:
    view.require("usage")
    view.offer_ranges(("1d", "7d", "30d"), "7d", Period.rolling)
    return view


OnCall = Annotated[View, Depends(_on_call)]


def _stream_query(
    view: OnCall,
    agent: str | None = None,
    category: Category | None = None,
    outcome: Outcome | None = None,
    state: Tab = "unresolved",
    sort: Sort = "count",
) -> FailuresQuery:
    return FailuresQuery(
        **view.window,
        agent=agent,
        category=category,
        outcome=[outcome] if outcome else [],
        state=_TABS[state],
        sort=sort,
    )


StreamQuery = Annotated[FailuresQuery, Depends(_stream_query)]


@router.get("/failures")
def stream(
    view: OnCall, query: StreamQuery, page: PageNumber = 1, as_csv: AsCsv = None
) -> Response:
    query.offset = (page - 1) * PAGE
    found = FailuresReport(view.store, view.project, query).page()
    if as_csv:
        return page_as_csv(view, "issues", _ISSUE_FIELDS, found.issues)
    calls = None
    if query.agent:
        asked = AgentQuery(agent=query.agent, **view.window)
        hours = agent_context(view.store, view.project, asked).hours
        calls = hourly_chart(hours, {"calls": "series-0"})
    return render(
        "failures",
        view=view,
        query=query,
        agent=query.agent,
        found=found,
        tabs=_TABS,
        categories={name: words(name) for name in get_args(Category)},
        outcomes={name: words(name) for name in _WORST_FIRST},
        chart=hourly_chart(found.trends, _COLORS),
        calls=calls,
        table=Table(found.issues, page, found.has_more, PAGE),
    )


@router.get("/failures/session")
def session(
    view: OnCall,
    session: Annotated[str, Query(min_length=1)],
    page: PageNumber = 1,
    as_csv: AsCsv = None,
) -> Response:
    query = SessionQuery(session=session, offset=(page - 1) * PAGE, **view.window)
    found = session_context(view.store, view.project, query)
    if as_csv:
        return page_as_csv(view, "occurrences", _EVENT_FIELDS, found.events)
    table = Table(found.events, page, found.has_more, PAGE)
    return render("session", view=view, session=session, table=table)


@router.get("/failures/{fingerprint}")
def issue(
    fingerprint: Fingerprint, view: OnCall, page: PageNumber = 1, as_csv: AsCsv = None
) -> Response:
    query = FailuresQuery(fingerprint=fingerprint, offset=(page - 1) * PAGE, **view.window)
    found = FailuresReport(view.store, view.project, query).page()
    if as_csv:
        return page_as_csv(view, "occurrences", _EVENT_FIELDS, found.events)
    context = issue_context(view.store, view.project, fingerprint, WindowQuery(**view.window))
    seen = {name: name for name in _WORST_FIRST if dict(context.issue["outcomes"])[name]}
    return render(
        "issue",
        view=view,
        issue=context.issue,
        context=context,
        locate=shlex.join(
            ["meterline", "locate", fingerprint, f"--project={view.project}", "FILE"]
        ),
        chart=hourly_chart(found.trends, seen),
        table=Table(found.events, page, found.has_more, PAGE),
    )


@router.post("/failures/{fingerprint}", dependencies=OWN_FORM)
def change_state(
    fingerprint: Fingerprint,
    view: Viewing,
    state: Annotated[Setting, Form()],
    hours: Annotated[int | None, Form(ge=1, le=366 * 24)] = None,
) -> Response:
    view.require("triage")
    until = from_ms(to_ms(view.now) + hours * HOUR) if hours else None
    request = StateRequest(state=state, until=until)
    set_state(view.store, view.project, fingerprint, request, view.grant.name)
    return redirect(view.here())
