"""Reads along as the SDK reads an HTTP response, and never ahead of it."""

import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

from meterline import log
from meterline.instrument.answers import Answer

Ended = Callable[[Any, Answer, Exception | None], None]
"""Called once: with the response, its answer so far, and the error that broke its body."""

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_TAPPED = ("iter_bytes", "aiter_bytes", "close", "aclose")


def has_unread_error(response: Any) -> bool:
    """Before it retries a stream, an SDK discards the body that holds the error's code."""
    is_unread = not (response.is_success or response.is_closed)
    return is_unread and "json" in response.headers.get("content-type", "")


def follow(response: Any, ended: Ended, *, streamed: bool, hide_usage: bool) -> None:
    content_type = response.headers.get("content-type", "")
    if "text/event-stream" in content_type or (streamed and "json" not in content_type):
        _Tap(response, _Events(hide_usage), ended)
    elif response.is_closed:
        document = _Document()
        document.feed(response.content)
        document.finish()
        ended(response, document.answer, None)
    else:
        _Tap(response, _Document(), ended)


class _Document:
    """A body that is one JSON object."""

    def __init__(self) -> None:
        self.answer = Answer()
        self._chunks: list[bytes] = []

    def feed(self, chunk: bytes) -> bytes:
        self._chunks.append(chunk)
        return chunk

    def finish(self) -> bytes:
        _take(self.answer.take_body, b"".join(self._chunks))
        return b""


class _Events:
    """Server-sent events. To hide one, it passes on whole events only."""

    def __init__(self, hide_usage: bool) -> None:
        self.answer = Answer()
        self._hide_usage = hide_usage
        self._rest = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        searched = max(len(self._rest) - 3, 0)
        self._rest += chunk
        start, shown = 0, []
        for end in [found.end() for found in _EVENT_END.finditer(self._rest, searched)]:
            shown.append(self._read(bytes(self._rest[start:end])))
            start = end
        del self._rest[:start]
        return b"".join(shown) if self._hide_usage else chunk

    def finish(self) -> bytes:
        last = self._read(bytes(self._rest))
        return last if self._hide_usage else b""

    def _read(self, event: bytes) -> bytes:
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        if data.strip() == b"[DONE]":
            self.answer.complete = True
        elif not self.answer.complete:
            _take(self.answer.take_event, data)
            if self.answer.complete and not self.answer.error:
                return b""
        return event


def _take(take: Callable[[Any], None], data: bytes) -> None:
    """What cannot be read is the SDK's to complain about. Unlike orjson, json reads all it does."""
    with suppress(Exception):
        if isinstance(parsed := json.loads(data), dict):
            take(parsed)


class _Tap:
    """Stands in for the response's own methods for reading and closing, until the body ends."""

    def __init__(self, response: Any, reader: _Document | _Events, ended: Ended) -> None:
        self._response = response
        self._plain = type(response)
        self._reader = reader
        self._ended = ended
        self._reading = False
        vars(response).update({name: getattr(self, name) for name in _TAPPED})

    def iter_bytes(self, chunk_size: int | None = None) -> Iterator[bytes]:
        chunks = self._plain.iter_bytes(self._response, chunk_size)
        try:
            while True:
                with self._read():
                    chunk = next(chunks, None)
                if shown := self._pass(chunk):
                    yield shown
                if chunk is None:
                    return
        finally:
            self._end()

    async def aiter_bytes(self, chunk_size: int | None = None) -> AsyncIterator[bytes]:
        try:
            async with aclosing(self._plain.aiter_bytes(self._response, chunk_size)) as chunks:
                while True:
                    with self._read():
                        chunk = await anext(chunks, None)
                    if shown := self._pass(chunk):
                        yield shown
                    if chunk is None:
                        return
        finally:
            self._end()

    def close(self) -> None:
        self._closing()
        self._plain.close(self._response)

    async def aclose(self) -> None:
        self._closing()
        await self._plain.aclose(self._response)

    @contextmanager
    def _read(self) -> Iterator[None]:
        self._reading = True
        try:
            yield
        except Exception as error:
            self._end(error)
            raise
        finally:
            self._reading = False

    def _pass(self, chunk: bytes | None) -> bytes:
        """Ends before the last event is passed on, so that a record by hand comes second."""
        shown = self._reader.finish() if chunk is None else self._reader.feed(chunk)
        if self._reader.answer.complete:
            self._end()
        return shown

    def _closing(self) -> None:
        """A read closes the response itself, before it gives its last bytes or its error."""
        if not self._reading:
            self._end()

    def _end(self, broken_by: Exception | None = None) -> None:
        tapped = vars(self._response)
        if tapped.pop(_TAPPED[0], None) is None:
            return
        for name in _TAPPED[1:]:
            del tapped[name]
        try:
            self._ended(self._response, self._reader.answer, broken_by)
        except Exception as error:
            log.warn("Meterline met an unexpected %s in a stream", type(error).__name__)
