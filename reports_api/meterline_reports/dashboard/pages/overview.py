"""The first page: spend, budgets, top agents and unresolved issues, or how to begin."""

from typing import Any, get_args

from fastapi import Request, Response

from meterline.vocabulary import EventKind
from meterline_pricing.money import dollars, picodollars
from meterline_reports.dashboard.pages.spending import COST, USAGE, by_agent
from meterline_reports.dashboard.periods import Period
from meterline_reports.dashboard.rendering import page_router, render
from meterline_reports.dashboard.view import View, Viewing
from meterline_reports.failures.models import FailuresPage, FailuresQuery
from meterline_reports.failures.report import FailuresReport
from meterline_reports.failures.states import State
from meterline_reports.finance.budgets.status import budget_statuses, forecast
from meterline_reports.finance.periods import period_at
from meterline_store.clock import to_ms

router = page_router()


@router.get("/")
def overview(request: Request, view: Viewing) -> Response:
    view.grant.require_project(view.project)
    lens = COST if view.can("billing") else USAGE if view.can("usage") else None
    if lens is None or not any(map(view.sightings.latest_event, get_args(EventKind))):
        return render("welcome", view=view, url=str(request.base_url).rstrip("/"), may_see=lens)
    month = _this_month(view) if lens is COST else None
    return render("overview", view=view, lens=lens, month=month, **by_agent(view, lens))


@router.get("/parts/budgets")
def budgets(view: Viewing) -> Response:
    view.require("billing")
    statuses = budget_statuses(view.store, view.project, to_ms(view.now))
    statuses.sort(key=lambda budget: float(budget.spent) / float(budget.amount), reverse=True)
    return render("parts/budgets", view=view, budgets=statuses)


@router.get("/parts/issues")
def issues(view: Viewing) -> Response:
    view.require("usage")
    week = Period.rolling("7d", view.now).start.isoformat()

    def report(*states: State) -> FailuresPage:
        query = FailuresQuery(start=week, tz=view.tz, state=list(states))
        return FailuresReport(view.store, view.project, query).page()

    found = report("open", "regressed")
    # A regression comes first, even if it is too rare for the first page.
    among = report("regressed") if found.has_more else found
    ranked = [issue for issue in among.issues if issue["state"] == "regressed"]
    ranked += [issue for issue in found.issues if issue["state"] == "open"]
    return render("parts/unresolved", view=view, issues=ranked, found=found)


def _this_month(view: View) -> dict[str, Any]:
    """By the same rule as a monthly budget's forecast."""
    now = to_ms(view.now)
    month = period_at(now, "month", view.tz)
    start, end = (month.local(at).isoformat() for at in (month.start, month.end))
    totals = view.usage("cost", start=start, end=end).page().totals
    expected = forecast(picodollars(totals["cost"]), "month", month, now)
    return {**totals, "forecast": dollars(expected)}
