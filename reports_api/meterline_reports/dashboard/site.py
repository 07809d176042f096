"""Mounts the dashboard on the application."""

from fastapi import FastAPI

from meterline_reports.dashboard import assets
from meterline_reports.dashboard.pages import (
    active,
    budgets,
    failures,
    overview,
    prices,
    sign_in,
    spending,
    tokens,
)


def add_dashboard(app: FastAPI) -> None:
    for part in (assets, sign_in, overview, spending, active, failures, budgets, prices, tokens):
        app.include_router(part.router)
