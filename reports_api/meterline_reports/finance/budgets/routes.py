"""Routes for budgets."""

from pydantic import BaseModel

from meterline_reports.access.bearer import Caller
from meterline_reports.finance.budgets.definitions import (
    Budget,
    BudgetRequest,
    remove_budget,
    set_budget,
)
from meterline_reports.finance.budgets.status import BudgetStatus, budget_statuses
from meterline_reports.routing import AppStore, Project, project_router
from meterline_store.clock import now_ms

router = project_router("budgets")


class Budgets(BaseModel):
    budgets: list[BudgetStatus]


@router.post("/budgets")
def post_budget(
    project: Project, request: BudgetRequest, store: AppStore, caller: Caller
) -> Budget:
    """Creates a budget, or replaces the one that has this name."""
    caller.require(project, "pricing")
    return set_budget(store, project, request)


@router.get("/budgets")
def get_budgets(project: Project, store: AppStore, caller: Caller) -> Budgets:
    """Every budget, in its current period."""
    caller.require(project, "billing")
    return Budgets(budgets=budget_statuses(store, project, now_ms()))


@router.get("/budgets/{budget_id}")
def get_budget(project: Project, budget_id: str, store: AppStore, caller: Caller) -> BudgetStatus:
    """One budget, for a runtime to poll."""
    caller.require(project, "billing")
    return budget_statuses(store, project, now_ms(), budget_id)[0]


@router.delete("/budgets/{budget_id}", status_code=204)
def delete_budget(project: Project, budget_id: str, store: AppStore, caller: Caller) -> None:
    caller.require(project, "pricing")
    remove_budget(store, project, budget_id)
