"""Routes for statements and closing."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from meterline_reports.access.bearer import Caller
from meterline_reports.finance.exports.download import FILE_ANSWER, Format, download
from meterline_reports.finance.periods import check_month
from meterline_reports.finance.statements.closings import Closing, Month, read_closings
from meterline_reports.finance.statements.statement import Statement, StatementPage
from meterline_reports.routing import AppStore, Project, project_router
from meterline_reports.windows import Zone
from meterline_store.clock import now_ms

router = project_router("statements")

MonthName = Annotated[str, AfterValidator(check_month)]


class MonthQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tz: Zone | None = Field(None, description="By default, that of the project's closings, or UTC")


class CloseRequest(MonthQuery):
    month: MonthName


class StatementQuery(MonthQuery):
    group_by: str = Field("agent", description="As in `/usage`, but not session or usage_type")
    format: Format = "json"


class Closings(BaseModel):
    closings: list[Closing]


@router.get("/statements/{month}", response_model=StatementPage, responses=FILE_ANSWER)
def get_statement(
    project: Project,
    month: MonthName,
    query: Annotated[StatementQuery, Query()],
    store: AppStore,
    caller: Caller,
) -> StatementPage | Response:
    """A month's cost, beside the month before and any adjustments since it was closed."""
    caller.require(project, "billing")
    statement = Statement(store, Month(store, project, month, query.tz), query.group_by)
    if query.format == "json":
        return statement.page()
    return download(statement.table(), query.format)


@router.post("/closings")
def post_closing(
    project: Project, request: CloseRequest, store: AppStore, caller: Caller
) -> Closing:
    """Freezes a month that has ended, in every grouping and time zone. It cannot be undone."""
    caller.require(project, "pricing")
    return Month(store, project, request.month, request.tz).close(caller.name, now_ms())


@router.get("/closings")
def get_closings(project: Project, store: AppStore, caller: Caller) -> Closings:
    caller.require(project, "billing")
    return Closings(closings=list(read_closings(store, project).values()))
