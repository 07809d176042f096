"""Every finance route."""

from typing import Annotated

from fastapi import APIRouter, Query

from meterline_reports.access.bearer import Caller
from meterline_reports.finance.budgets import routes as budgets
from meterline_reports.finance.calls import Calls, CallsQuery, read_calls
from meterline_reports.finance.exports import routes as exports
from meterline_reports.finance.prices import routes as prices
from meterline_reports.finance.savings import Savings, read_savings
from meterline_reports.finance.statements import routes as statements
from meterline_reports.finance.unpriced import Unpriced, unpriced_usage
from meterline_reports.routing import AppStore, Project, project_router
from meterline_reports.usage.filters import UsageFilters

Filters = Annotated[UsageFilters, Query()]

_costs = project_router("costs")


@_costs.get("/calls")
def get_calls(
    project: Project, query: Annotated[CallsQuery, Query()], store: AppStore, caller: Caller
) -> Calls:
    """The calls that a report's filters select, each line with its quantity, rate and source."""
    caller.require(project, "billing")
    return read_calls(store, project, query)


@_costs.get("/unpriced")
def get_unpriced(project: Project, filters: Filters, store: AppStore, caller: Caller) -> Unpriced:
    """Usage that has no price, and the entries that would give it one."""
    caller.require(project, "billing")
    return unpriced_usage(store, project, filters)


@_costs.get("/savings")
def get_savings(project: Project, filters: Filters, store: AppStore, caller: Caller) -> Savings:
    """What caching saved and what guardrails cost, by agent."""
    caller.require(project, "billing")
    return read_savings(store, project, filters)


router = APIRouter()
for _part in (
    _costs,
    prices.router,
    prices.instance_router,
    budgets.router,
    exports.router,
    statements.router,
):
    router.include_router(_part)
