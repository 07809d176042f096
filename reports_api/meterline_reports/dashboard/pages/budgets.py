"""Settings: budgets."""

import re
from typing import Annotated

from fastapi import Form, Response

from meterline_reports.dashboard.rendering import page_router, redirect, render
from meterline_reports.dashboard.tables import PageNumber, one_page
from meterline_reports.dashboard.view import Viewing
from meterline_reports.dashboard.viewer import OWN_FORM
from meterline_reports.errors import ConflictError
from meterline_reports.finance.budgets.definitions import (
    BudgetRequest,
    read_budgets,
    remove_budget,
    set_budget,
)
from meterline_reports.finance.budgets.status import budget_statuses
from meterline_reports.usage.dimensions import ANNOTATION_PREFIX
from meterline_store.clock import to_ms

_PATH = "/settings/budgets"
_Text = Annotated[str, Form()]

router = page_router()


@router.get(_PATH)
def list_budgets(view: Viewing, edit: str | None = None, page: PageNumber = 1) -> Response:
    view.require("billing")
    budgets = budget_statuses(view.store, view.project, to_ms(view.now))
    editing = next((budget for budget in budgets if budget.id == edit), None)
    return render("settings/budgets", view=view, table=one_page(budgets, page), editing=editing)


@router.post(_PATH, dependencies=OWN_FORM)
def save_budget(
    view: Viewing,
    name: _Text,
    amount: _Text,
    period: _Text,
    zone: _Text,
    scope: _Text,
    key: _Text = "",
    value: _Text = "",
    thresholds: _Text = "",
    id: _Text = "",
) -> Response:
    view.require("pricing")
    if any(b.name == name and b.id != id for b in read_budgets(view.store, view.project)):
        raise ConflictError("another budget has this name")
    terms = {
        "name": name,
        "amount": amount,
        "period": period,
        "tz": zone,
        "scope": scope + key.strip() if scope == ANNOTATION_PREFIX else scope,
        "value": None if scope == "project" else value.strip(),
        "thresholds": re.findall(r"[^\s,%]+", thresholds),
    }
    set_budget(view.store, view.project, BudgetRequest.model_validate(terms))
    return redirect(view.link(_PATH))


@router.post(f"{_PATH}/remove", dependencies=OWN_FORM)
def delete_budget(view: Viewing, id: _Text) -> Response:
    view.require("pricing")
    remove_budget(view.store, view.project, id)
    return redirect(view.link(_PATH))
