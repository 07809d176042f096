"""Reads requests' bodies within a budget of memory, which no one project can use up."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from meterline.vocabulary import MAX_BATCH_BYTES
from meterline_ingester.backlog import BusyError
from meterline_ingester.batches import BatchTooLargeError, UnreadableBatchError, decompress

_PROJECT_BYTES = 2 * MAX_BATCH_BYTES
_ALL_BYTES = 3 * MAX_BATCH_BYTES


class Bodies:
    """For one event loop."""

    def __init__(self) -> None:
        self._held: Counter[str | None] = Counter()
        self._decompressing = asyncio.Semaphore(2)

    @contextlib.asynccontextmanager
    async def read(self, request: Request, project: str | None) -> AsyncIterator[bytes]:
        """The body, decompressed. Raises UnreadableBatchError or BusyError."""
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
        finally:
            self._held -= Counter({project: mine})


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
