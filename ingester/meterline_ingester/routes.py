"""POST /v1/events."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from meterline.vocabulary import MAX_BATCH_BYTES
from meterline_ingester.backlog import BusyError
from meterline_ingester.batches import BatchTooLargeError, UnreadableBatchError, decompress
from meterline_ingester.pipeline import Pipeline, Receipt

IngestProject = Callable[..., Awaitable[str | None]]
"""A dependency that checks the token and gives its project: None for the instance's admin."""

_JSON_LINES: dict[str, Any] = {
    "requestBody": {"content": {"application/x-ndjson": {"schema": {"type": "string"}}}}
}


async def read_body(request: Request) -> bytes:
    """The request's body, decompressed. Raises HTTPException 413 or 400."""
    chunks, size = [], 0
    try:
        if int(request.headers.get("content-length", 0)) > MAX_BATCH_BYTES:
            raise BatchTooLargeError
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_BATCH_BYTES:
                raise BatchTooLargeError
        encoding = request.headers.get("content-encoding")
        return await run_in_threadpool(decompress, b"".join(chunks), encoding)
    except UnreadableBatchError as error:
        raise _refusal(error) from None


async def ingest(pipeline: Pipeline, batch: bytes, project: str | None) -> Receipt:
    """Returns once the batch is stored. Raises HTTPException 413 or 429, or StoreError."""
    try:
        return await asyncio.wrap_future(pipeline.submit(batch, project, trusted=project is None))
    except UnreadableBatchError as error:
        raise _refusal(error) from None
    except BusyError:
        detail = "too many events are waiting to be written; send these again"
        raise HTTPException(429, detail, {"Retry-After": "1"}) from None


def _refusal(error: UnreadableBatchError) -> HTTPException:
    return HTTPException(413 if isinstance(error, BatchTooLargeError) else 400, str(error))


def router(pipeline: Pipeline, ingest_project: IngestProject) -> APIRouter:
    routes = APIRouter(tags=["ingest"])

    @routes.post("/v1/events", openapi_extra=_JSON_LINES)
    async def post_events(
        request: Request, project: Annotated[str | None, Depends(ingest_project)]
    ) -> Receipt:
        """Stores a batch of JSON Lines, plain or gzip. Answers once it is visible in reports."""
        return await ingest(pipeline, await read_body(request), project)

    return routes
