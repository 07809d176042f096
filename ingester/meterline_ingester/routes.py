"""POST /v1/events."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request

from meterline_ingester.intake import Intake
from meterline_ingester.pipeline import Receipt

IngestProject = Callable[..., Awaitable[str | None]]
"""A dependency that checks the token and gives its project: None for the instance's admin."""

_JSON_LINES: dict[str, Any] = {
    "requestBody": {"content": {"application/x-ndjson": {"schema": {"type": "string"}}}}
}


def router(intake: Intake, ingest_project: IngestProject) -> APIRouter:
    routes = APIRouter(tags=["ingest"])

    @routes.post("/v1/events", openapi_extra=_JSON_LINES)
    async def post_events(
        request: Request, project: Annotated[str | None, Depends(ingest_project)]
    ) -> Receipt:
        """Stores a batch of JSON Lines, plain or gzip. Answers once it is visible in reports."""
        async with intake.body(request, project) as batch:
            return await intake.store(batch, project)

    return routes
