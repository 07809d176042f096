"""GET /accounts/projects/{project_id}/usage."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from meterline_reports.access.bearer import Caller
from meterline_reports.finance.exports.download import FILE_ANSWER, Format
from meterline_reports.finance.exports.reports import export_report
from meterline_reports.routing import AppStore, Project, project_router
from meterline_reports.usage.catalog import REPORTS
from meterline_reports.usage.models import UsagePage, UsageQuery
from meterline_reports.usage.report import UsageReport

router = project_router("usage")


class UsageRequest(UsageQuery):
    format: Literal[Format, "focus"] = Field("json", description="A file holds the whole report")


@router.get("/usage", response_model=UsagePage, responses=FILE_ANSWER)
def get_usage(
    project: Project, query: Annotated[UsageRequest, Query()], store: AppStore, caller: Caller
) -> UsagePage | Response:
    """A usage, cost or activity report, largest row first. By default, of the last 30 days."""
    # A FOCUS file holds money, whichever report it is made from.
    caller.require(project, "billing" if query.format == "focus" else REPORTS[query.report].scope)
    if query.format == "json":
        return UsageReport(store, project, query).page()
    return export_report(store, project, query, query.format)
