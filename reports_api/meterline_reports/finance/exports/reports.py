"""A usage, cost or activity report as a file."""

from typing import Literal

from fastapi.responses import StreamingResponse

from meterline_reports.errors import RefusalError
from meterline_reports.finance.exports.download import FileFormat, download
from meterline_reports.finance.exports.focus import focus_table
from meterline_reports.finance.exports.table import Table
from meterline_reports.usage.models import UsageQuery
from meterline_reports.usage.report import UsageReport
from meterline_store.connection import Store

_SAID_ELSEWHERE = {"report", "format", "start", "end", "tz"}


def export_report(
    store: Store, project: str, query: UsageQuery, file_format: Literal[FileFormat, "focus"]
) -> StreamingResponse:
    if query.limit or query.offset:
        raise RefusalError("limit, offset: a file holds the whole report")
    if file_format == "focus":
        return download(focus_table(store, project, query), "csv")
    report = UsageReport(store, project, query)
    asked = query.model_dump(exclude=_SAID_ELSEWHERE, exclude_defaults=True)
    about = {"Project": project} | asked
    table = Table(query.report, report.window, report.fields, report.blocks(), about)
    return download(table, file_format)
