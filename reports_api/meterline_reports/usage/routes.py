"""GET /accounts/projects/{project_id}/usage."""

from typing import Annotated

from fastapi import Query

from meterline_reports.access.bearer import Caller
from meterline_reports.routing import AppStore, Project, project_router
from meterline_reports.usage.catalog import REPORTS
from meterline_reports.usage.models import UsagePage, UsageQuery
from meterline_reports.usage.report import UsageReport

router = project_router("usage")


@router.get("/usage")
def get_usage(
    project: Project, query: Annotated[UsageQuery, Query()], store: AppStore, caller: Caller
) -> UsagePage:
    """A usage, cost or activity report, largest row first. By default, of the last 30 days."""
    caller.require(project, REPORTS[query.report].scope)
    return UsageReport(store, project, query).page()
