"""Hooks a client at two levels: the whole request, and each HTTP attempt within it.

Usage is read from the attempts' bodies. So it does not depend on what the SDK makes of them: a
model, a stream, a helper, a raw response, or an error about an answer that was billed all the same.
"""

import copy
import inspect
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from meterline.instrument.bodies import has_unread_error
from meterline.instrument.calls import Call, Calls
from meterline.instrument.sdks import ANTHROPIC, sdk_of
from meterline.turn import Turn

Client = TypeVar("Client")

_running: ContextVar[Call | None] = ContextVar("meterline_call", default=None)


class Instrumenter:
    """Moves a client to a subclass of its class, which leaves every other client alone."""

    def __init__(self, project_id: str, no_turn: Turn) -> None:
        self._project_id = project_id
        self._no_turn = no_turn
        self._subclasses: dict[tuple[type, str | None], type] = {}

    def instrument(self, client: Client, provider: str | None) -> Client:
        plain = vars(type(client)).get("_meterline_plain", type(client))
        if (plain, provider) not in self._subclasses:
            calls = Calls(sdk_of(client), provider, self._project_id, self._no_turn)
            self._subclasses[plain, provider] = self._subclass(plain, calls)
        client.__class__ = self._subclasses[plain, provider]
        return client

    def _subclass(self, plain: Any, calls: Calls) -> type:
        def instrumented_copy(client: Any, **options: Any) -> Any:
            # The SDKs build a copy from the client's class, and treat a subclass differently.
            original = copy.copy(client)
            original.__class__ = plain
            return self.instrument(original.copy(**options), calls.provider)

        hooks = _async_hooks if inspect.iscoroutinefunction(plain.request) else _sync_hooks
        request, attempt = hooks(plain, calls)
        members = {
            "__module__": plain.__module__,
            "_meterline_plain": plain,
            "copy": instrumented_copy,
            "with_options": instrumented_copy,
            "request": request,
            calls.sdk.attempt_method: attempt,
        }
        return type(plain.__name__, (plain,), members)


def _sync_hooks(plain: Any, calls: Calls) -> tuple[Any, Any]:
    def request(client: Any, cast_to: Any, options: Any, **more: Any) -> Any:
        call, outer = calls.begin(client, options), _running.get()
        _running.set(call)
        try:
            return plain.request(client, cast_to, call.options if call else options, **more)
        except BaseException as error:
            if call is None or not calls.must_repeat(call, error):
                raise
        finally:
            _running.set(outer)
        return request(client, cast_to, options, **more)

    def attempt(client: Any, subject: Any, **more: Any) -> Any:
        send = getattr(plain, calls.sdk.attempt_method)
        if (call := _call_of_attempt(calls, client, subject)) is None:
            return send(client, subject, **more)
        with call.attempt(subject):
            result = send(client, subject, **more)
        if has_unread_error(response := _response_in(result)):
            with suppress(Exception):
                response.read()
        call.answered(response)
        return result

    return request, attempt


def _async_hooks(plain: Any, calls: Calls) -> tuple[Any, Any]:
    async def request(client: Any, cast_to: Any, options: Any, **more: Any) -> Any:
        call, outer = calls.begin(client, options), _running.get()
        _running.set(call)
        try:
            return await plain.request(client, cast_to, call.options if call else options, **more)
        except BaseException as error:
            if call is None or not calls.must_repeat(call, error):
                raise
        finally:
            _running.set(outer)
        return await request(client, cast_to, options, **more)

    async def attempt(client: Any, subject: Any, **more: Any) -> Any:
        send = getattr(plain, calls.sdk.attempt_method)
        if (call := _call_of_attempt(calls, client, subject)) is None:
            return await send(client, subject, **more)
        with call.attempt(subject):
            result = await send(client, subject, **more)
        if has_unread_error(response := _response_in(result)):
            with suppress(Exception):
                await response.aread()
        call.answered(response)
        return result

    return request, attempt


def _call_of_attempt(calls: Calls, client: Any, subject: Any) -> Call | None:
    """Anthropic's middleware also makes attempts as a stream is read, after the request ended."""
    call = _running.get()
    return calls.begin(client, subject) if call is None and calls.sdk is ANTHROPIC else call


def _response_in(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result
