"""Files of what a page shows."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

import orjson
from fastapi import Query, Response

from meterline_reports.dashboard.rendering import page_router
from meterline_reports.dashboard.tables import AnyRow
from meterline_reports.dashboard.view import View, Viewing
from meterline_reports.finance.exports.download import FileFormat, download
from meterline_reports.finance.exports.reports import export_report
from meterline_reports.finance.exports.table import Table
from meterline_reports.usage.catalog import REPORTS, ReportName
from meterline_reports.usage.models import UsageQuery
from meterline_reports.windows import WindowQuery

AsCsv = Annotated[Literal["csv"] | None, Query(alias="format")]

router = page_router()


@router.get("/export")
def export(
    view: Viewing,
    report: ReportName,
    format: FileFormat,
    agent: str | None = None,
    group_by: str | None = None,
) -> Response:
    """The whole report: the same file as the API's."""
    view.require(REPORTS[report].scope)
    query = UsageQuery(report=report, agent=agent, group_by=group_by, **view.window)
    return export_report(view.store, view.project, query, format)


def page_as_csv(view: View, title: str, fields: str, rows: Iterable[AnyRow]) -> Response:
    """For the lists of single events and issues, which the API gives only a page at a time."""
    block: list[AnyRow] = []
    table = Table(title, WindowQuery(**view.window).window(0), fields.split(), [block])
    kinds = table.kinds.items()
    for row in rows:
        block.append(
            {name: _text(view, row[name]) if kind == "text" else row[name] for name, kind in kinds}
        )
    return download(table, "csv")


def _text(view: View, value: object) -> str | None:
    if isinstance(value, datetime):
        return view.local(value).isoformat()
    if isinstance(value, list | dict):
        return orjson.dumps(value).decode()
    return None if value is None else str(value)
