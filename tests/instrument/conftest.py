import asyncio
import inspect

import anthropic
import openai
import pytest

from examples import provider_stand_in
from tests.exporter.conftest import exporter, fresh_log, sent, session, sink, turn  # noqa: F401
from tests.instrument.provider import ScriptedHandler


@pytest.fixture
def provider():
    """The stand-in. Each request takes the next reply from `script`, or else gets the usual one."""
    server = provider_stand_in.start(ScriptedHandler)
    server.script, server.requests = [], []
    server.handle_error = lambda *request: None
    yield server
    server.shutdown()
    server.server_close()


class Blocking:
    """Drives an async client from a plain test, so that one test covers both kinds."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def _settled(self, value):
        if inspect.isawaitable(value):
            value = self._loop.run_until_complete(value)
        is_active = any(hasattr(value, name) for name in ("__aiter__", "__aenter__", "_client"))
        is_active |= inspect.isroutine(value) or type(value).__name__.startswith("Async")
        return Blocking(value, self._loop) if is_active else value

    def __getattr__(self, name):
        return self._settled(getattr(self._target, name))

    def __call__(self, *args, **kwargs):
        return self._settled(self._target(*args, **kwargs))

    def __enter__(self):
        return self.__aenter__()

    def __exit__(self, *exception):
        return self.__aexit__(*exception)

    def __iter__(self):
        return Blocking(aiter(self._target), self._loop)

    def __next__(self):
        try:
            return self.__anext__()
        except StopAsyncIteration:
            raise StopIteration from None


@pytest.fixture(params=["sync", "async"])
def connect(request, provider, exporter):  # noqa: F811
    """Makes an instrumented client of the stand-in."""
    loop, clients = asyncio.new_event_loop(), []

    def connect(sdk, *, bills=None, **options):
        prefix = "Async" if request.param == "async" else ""
        kind = getattr(sdk, prefix + {openai: "OpenAI", anthropic: "Anthropic"}[sdk])
        url = provider.url + ("/v1" if sdk is openai else "")
        client = exporter.instrument(kind(base_url=url, api_key="k", **options), provider=bills)
        client._calculate_retry_timeout = lambda *attempt, **details: 0
        clients.append(Blocking(client, loop) if prefix else client)
        return clients[-1]

    yield connect
    for client in clients:
        client.close()
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()
