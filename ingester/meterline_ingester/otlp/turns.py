"""Lets concurrent requests share an insert, or ClickHouse would have more parts than it merges."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from fastapi.concurrency import run_in_threadpool

Item = TypeVar("Item")
Result = TypeVar("Result")


class Turns(Generic[Item, Result]):
    """Runs `work` on a thread, one turn at a time. Items that come meanwhile share the next."""

    def __init__(self, work: Callable[[list[Item]], Result]) -> None:
        self._work = work
        self._working = asyncio.Lock()
        self._waiting: list[Item] = []
        self._next: asyncio.Task[Result] | None = None

    async def take(self, items: list[Item]) -> Result:
        self._waiting += items
        self._next = self._next or asyncio.create_task(self._run())
        return await asyncio.shield(self._next)

    async def _run(self) -> Result:
        async with self._working:
            items, self._waiting, self._next = self._waiting, [], None
            return await run_in_threadpool(self._work, items)
