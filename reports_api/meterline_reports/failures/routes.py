"""GET /accounts/projects/{project_id}/agents/failures."""

from typing import Annotated

from fastapi import Query

from meterline_reports.access.bearer import Caller
from meterline_reports.failures.models import FailuresPage, FailuresQuery
from meterline_reports.failures.report import FailuresReport
from meterline_reports.routing import AppStore, Project, project_router

router = project_router("failures")


@router.get("/agents/failures")
def get_failures(
    project: Project, query: Annotated[FailuresQuery, Query()], store: AppStore, caller: Caller
) -> FailuresPage:
    """Issues, hourly trends and the latest events. By default, of the last 7 days."""
    caller.require(project, "usage")
    return FailuresReport(store, project, query).page()
