"""Routes for the failures report, an issue's state, and the context around a failure."""

from typing import Annotated

from fastapi import Query

from meterline_reports.access.bearer import Caller
from meterline_reports.failures.agent_context import AgentContext, AgentQuery, agent_context
from meterline_reports.failures.issue_context import IssueContext, issue_context
from meterline_reports.failures.issues import set_state
from meterline_reports.failures.models import FailuresPage, FailuresQuery, Fingerprint
from meterline_reports.failures.report import FailuresReport
from meterline_reports.failures.session_context import SessionContext, SessionQuery, session_context
from meterline_reports.failures.states import StateRequest, Status
from meterline_reports.routing import AppStore, Project, project_router
from meterline_reports.windows import WindowQuery

router = project_router("failures")


@router.get("/agents/failures")
def get_failures(
    project: Project, query: Annotated[FailuresQuery, Query()], store: AppStore, caller: Caller
) -> FailuresPage:
    """Issues, hourly trends and the latest events. By default, of the last 7 days."""
    caller.require(project, "usage")
    return FailuresReport(store, project, query).page()


@router.get("/agents/failures/{fingerprint}")
def get_issue(
    project: Project,
    fingerprint: Fingerprint,
    query: Annotated[WindowQuery, Query()],
    store: AppStore,
    caller: Caller,
) -> IssueContext:
    """An issue's trend, versions, models, related issues and history. By default, over 7 days."""
    caller.require(project, "usage")
    return issue_context(store, project, fingerprint, query)


@router.put("/agents/failures/{fingerprint}/state")
def put_state(
    project: Project,
    fingerprint: Fingerprint,
    request: StateRequest,
    store: AppStore,
    caller: Caller,
) -> Status:
    """Resolves, ignores or reopens an issue, in the name of the token."""
    caller.require(project, "triage")
    return set_state(store, project, fingerprint, request, caller.name)


@router.get("/agents/failure-rate")
def get_failure_rate(
    project: Project, query: Annotated[AgentQuery, Query()], store: AppStore, caller: Caller
) -> AgentContext:
    """An agent's failures against its calls, by hour. By default, of the last 7 days."""
    caller.require(project, "usage")
    return agent_context(store, project, query)


@router.get("/sessions/failures")
def get_session_failures(
    project: Project, query: Annotated[SessionQuery, Query()], store: AppStore, caller: Caller
) -> SessionContext:
    """A session's failures, oldest first."""
    caller.require(project, "usage")
    return session_context(store, project, query)
