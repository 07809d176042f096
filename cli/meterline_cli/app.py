"""Wires the ingester's and the reports' routes into one web application."""

from importlib.metadata import version

from fastapi import FastAPI

from meterline_ingester import routes as ingest
from meterline_ingester.intake import Intake
from meterline_ingester.otlp import routes as otlp
from meterline_ingester.pipeline import Pipeline
from meterline_reports.access import routes as access
from meterline_reports.access.bearer import ingest_project
from meterline_reports.access.tokens import Tokens
from meterline_reports.admission import Admission
from meterline_reports.alerts import routes as alerts
from meterline_reports.dashboard.site import add_dashboard
from meterline_reports.errors import PROBLEMS, answer_errors
from meterline_reports.failures import routes as failures
from meterline_reports.finance import routes as finance
from meterline_reports.operations import routes as operations
from meterline_reports.usage import routes as usage
from meterline_store.connection import Store


def create_app(store: Store, pipeline: Pipeline, admin_token: str) -> FastAPI:
    # The stock documentation pages load their scripts from a CDN; /openapi.json stays.
    app = FastAPI(
        title="Meterline",
        version=version("meterline"),
        responses=PROBLEMS,
        docs_url=None,
        redoc_url=None,
        # FastAPI's own spans and logs hold URLs and exceptions' messages.
        telemetry={"tracing": False, "logs": False, "auto_configure": False},
    )
    app.state.store = store
    app.state.tokens = Tokens(store, admin_token)
    app.add_middleware(Admission)
    answer_errors(app)
    intake = Intake(pipeline)
    app.include_router(ingest.router(intake, ingest_project))
    app.include_router(otlp.router(store, intake, ingest_project))
    app.include_router(access.instance_router)
    app.include_router(access.router)
    app.include_router(usage.router)
    app.include_router(failures.router)
    app.include_router(finance.router)
    app.include_router(alerts.router)
    app.include_router(operations.instance_router)
    app.include_router(operations.router)
    add_dashboard(app)
    return app
