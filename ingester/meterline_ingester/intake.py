"""Takes batches from HTTP requests, within a budget of memory that no one project can use up."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from meterline.vocabulary import MAX_BATCH_BYTES
from meterline_ingester.backlog import BusyError
from meterline_ingester.batches import BatchTooLargeError, UnreadableBatchError, decompress
from meterline_ingester.meters import lag
from meterline_ingester.pipeline import Pipeline, Receipt
from meterline_store.connection import StoreError

_PROJECT_BYTES = 2 * MAX_BATCH_BYTES
_ALL_BYTES = 3 * MAX_BATCH_BYTES
_PATIENCE_SECONDS = 60


class Intake:
    """For one event loop."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._held: Counter[str | None] = Counter()
        self._decompressing = asyncio.Semaphore(2)

    @contextlib.asynccontextmanager
    async def body(self, request: Request, project: str | None) -> AsyncIterator[bytes]:
        """The body, decompressed. Call `store` inside: refusals become 400, 413 and 429 here."""
        mine = 0

        def hold(size: int) -> None:
            nonlocal mine
            self._held[project] += size - mine
            mine = size
            if self._held[project] > _PROJECT_BYTES or self._held.total() > _ALL_BYTES:
                raise BusyError

        try:
            body = await _receive(request, hold)
            if encoding := request.headers.get("content-encoding"):
                async with self._decompressing:
                    body = await run_in_threadpool(decompress, body, encoding)
                    hold(len(body))
            yield body
        except UnreadableBatchError as error:
            status = 413 if isinstance(error, BatchTooLargeError) else 400
            raise HTTPException(status, str(error)) from None
        except BusyError:
            detail = "too many events are waiting to be written; send these again"
            raise HTTPException(429, detail, {"Retry-After": "1"}) from None
        finally:
            self._held -= Counter({project: mine})

    async def store(self, batch: bytes, project: str | None) -> Receipt:
        """Returns once the batch is stored. Raises StoreError."""
        began = time.monotonic()
        stored = self._pipeline.submit(batch, project, trusted=project is None)
        try:
            receipt = await asyncio.wait_for(asyncio.wrap_future(stored), _PATIENCE_SECONDS)
        except TimeoutError:
            raise StoreError(f"not stored within {_PATIENCE_SECONDS} seconds") from None
        lag.record(time.monotonic() - began, {"by": "http"})
        return receipt


async def _receive(request: Request, hold: Callable[[int], None]) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BATCH_BYTES:
        raise BatchTooLargeError
    chunks, size = [], 0
    try:
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_BATCH_BYTES:
                raise BatchTooLargeError
            hold(size)
    except ClientDisconnect:
        raise UnreadableBatchError("the request broke off") from None
    return b"".join(chunks)
