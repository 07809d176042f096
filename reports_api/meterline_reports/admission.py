"""Shares the server between projects, and keeps most of its threads free for ingest."""

import asyncio
import contextlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from meterline_reports.errors import RefusalError, TooLargeError, TooManyError, as_response
from meterline_reports.routing import PROJECTS
from meterline_store.telemetry import operation

MAX_BODY_BYTES = 8 * 2**20
RUNNING_IN_A_PROJECT = 4
RUNNING_IN_ALL = 16
WAITING_IN_A_PROJECT = 64

_UNLIMITED = ("/v1/", "/healthz", "/readyz")
"""Ingest has limits of its own."""


class Admission:
    """A request holds its place from when its body is in until its answer begins."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._all = asyncio.Semaphore(RUNNING_IN_ALL)
        self._places = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(RUNNING_IN_A_PROJECT)
        )
        self._present: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith(_UNLIMITED):
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        async with contextlib.AsyncExitStack() as held:
            try:
                unread = [{"type": "http.request", "body": await _read_body(request)}]
                await held.enter_async_context(self._place(_project(request)))
            except ClientDisconnect:
                return
            except RefusalError as refusal:
                await as_response(refusal)(scope, receive, send)
                return

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            async def release_and_send(message: Message) -> None:
                await held.aclose()
                await send(message)

            with operation("request"):
                await self._app(scope, replay, release_and_send)

    @contextlib.asynccontextmanager
    async def _place(self, project: str) -> AsyncIterator[None]:
        if self._present[project] >= RUNNING_IN_A_PROJECT + WAITING_IN_A_PROJECT:
            raise TooManyError("too many of this project's requests are waiting; try again shortly")
        self._present[project] += 1
        try:
            async with self._places[project], self._all:
                yield
        finally:
            self._present[project] -= 1
            if not self._present[project]:
                del self._present[project], self._places[project]


def _project(request: Request) -> str:
    """The API names it in the path, and the dashboard in the query."""
    path: str = request.scope["path"]
    if path.startswith(f"{PROJECTS}/"):
        return path.split("/")[PROJECTS.count("/") + 1]
    return request.query_params.get("project", "")


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise TooLargeError(f"a request's body may not be over {MAX_BODY_BYTES // 2**20} MiB")
    return bytes(body)
