"""GET /accounts/usage. A project's reports become files through `format` on their own routes."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from meterline_reports.access.bearer import Caller
from meterline_reports.finance.exports.download import FILE_ANSWER, Format, download
from meterline_reports.finance.exports.providers import ProviderDays, provider_days, provider_table
from meterline_reports.routing import AppStore
from meterline_reports.usage.report import DEFAULT_LENGTH
from meterline_reports.windows import WindowQuery

router = APIRouter(tags=["exports"])


class InstanceQuery(WindowQuery):
    format: Format = "json"


@router.get("/accounts/usage", response_model=ProviderDays, responses=FILE_ANSWER)
def get_instance_usage(
    query: Annotated[InstanceQuery, Query()], store: AppStore, caller: Caller
) -> ProviderDays | Response:
    """All projects together, by day, provider and model. By default, of the last 30 days."""
    caller.require_instance_admin()
    window = query.window(DEFAULT_LENGTH)
    if query.format == "json":
        return provider_days(store, window)
    return download(provider_table(store, window), query.format)
