"""Mounts the dashboard on the application."""

from fastapi import FastAPI

from meterline_reports.dashboard import assets, exports
from meterline_reports.dashboard.pages import (
    active,
    budgets,
    calls,
    failures,
    overview,
    prices,
    sign_in,
    spending,
    tokens,
)
from meterline_reports.dashboard.rendering import answer_not_found


def add_dashboard(app: FastAPI) -> None:
    pages = (sign_in, overview, spending, calls, active, failures, budgets, prices, tokens)
    for part in (assets, exports, *pages):
        app.include_router(part.router)
    app.add_exception_handler(404, answer_not_found)
