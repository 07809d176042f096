"""The calls behind a cost, each with its rates."""

from typing import Literal

from fastapi import Response

from meterline_reports.dashboard.exports import AsCsv, page_as_csv
from meterline_reports.dashboard.rendering import page_router, render
from meterline_reports.dashboard.tables import PageNumber, Table, paging
from meterline_reports.dashboard.view import Viewing
from meterline_reports.finance.calls import CallsQuery, read_calls

_FIELDS = (
    "timestamp event_id agent_id agent_name participant_name session_id provider model "
    "service_tier cost list_cost unpriced_calls lines"
)

router = page_router()


@router.get("/calls")
def calls(
    view: Viewing,
    agent: str = "",
    provider: str = "",
    model: str = "",
    usage_type: str = "",
    without: str = "",
    order: Literal["cost", "time"] = "time",
    page: PageNumber = 1,
    as_csv: AsCsv = None,
) -> Response:
    view.require("billing")
    filters = {"provider": provider, "model": model, "usage_type": usage_type, "without": without}
    query = CallsQuery(agent=agent, order=order, **view.window | filters | paging(page))
    found = read_calls(view.store, view.project, query)
    if as_csv:
        rows = (call.model_dump() | {"unpriced_calls": int(call.unpriced)} for call in found.calls)
        return page_as_csv(view, "calls", _FIELDS, rows)
    table = Table(found.calls, page, found.has_more)
    return render("calls", view=view, agent=agent, filters=filters, order=order, table=table)
