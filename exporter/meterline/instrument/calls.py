"""One request of an instrumented client: its attempts, what it was billed, and how it ended."""

import copy
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from meterline import labels, scope
from meterline.instrument.answers import Answer
from meterline.instrument.bodies import follow
from meterline.instrument.sdks import Sdk
from meterline.recent import Recent
from meterline.turn import Turn
from meterline.twins import mark_recorded, mark_span_recorded, mark_stream_recorded
from meterline.vocabulary import Outcome, canonical_provider

_STORED_RESPONSE = re.compile(r"/responses/([^/]+)(/cancel)?")


class Calls:
    """Shared by the clients of one class and provider."""

    def __init__(self, sdk: Sdk, provider: str | None, project_id: str, no_turn: Turn) -> None:
        self.sdk = sdk
        self.project_id = project_id
        self.provider = provider
        self.in_background: Recent[Turn] = Recent()
        """By response id, the turns that started responses which have not been seen to end."""
        self._no_turn = no_turn
        self._without_stream_options: set[str] = set()

    def begin(self, client: Any, options: Any) -> "Call | None":
        """None for a request that is not billed."""
        path = options.url.partition("?")[0]
        if options.method.lower() == "post" and (api := self.sdk.apis.get(path)):
            call = Call(self, client, options, api, scope.current_turn() or self._no_turn)
            if api in ("chat", "completions") and call.address not in self._without_stream_options:
                call.ask_for_stream_usage()
            return call
        stored = options.method.lower() != "delete" and _STORED_RESPONSE.fullmatch(path)
        if stored and (turn := self.in_background.get(stored[1])):
            return Call(self, client, options, "responses", turn, polls=stored[1])
        return None

    def must_repeat(self, call: "Call", error: BaseException) -> bool:
        """Whether a server refused the option that was added. Otherwise the error is recorded."""
        refused = call.hides_usage and getattr(error, "status_code", None) in (400, 422)
        if refused and "stream_options" in str(getattr(error, "body", "")):
            self._without_stream_options.add(call.address)
            return True
        call.raised(error)
        return False


class Call:
    """It belongs to the turn in which it began, wherever its stream is read."""

    def __init__(
        self, calls: Calls, client: Any, options: Any, api: str, turn: Turn, polls: str = ""
    ) -> None:
        self.options = options
        self.address = str(client.base_url)
        self.hides_usage = False
        self._calls = calls
        self._client = client
        self._turn = turn
        self._polls = polls
        self._body = {**_mapping(options.json_data), **_mapping(options.extra_json)}
        self._model = self._body.get("model")
        provider = calls.provider or calls.sdk.provider_at(client.base_url.host)
        self._provider = canonical_provider(provider)
        self._operation = f"{self._provider}.{api}"
        self._failed_attempt: Exception | None = None
        self._retried: Exception | None = None

    def ask_for_stream_usage(self) -> None:
        """A chat stream states its usage only on request, in a chunk that the caller is spared."""
        given = _mapping(self._body.get("stream_options"))
        if self._body.get("stream") is True and not given.get("include_usage"):
            self.options = copy.copy(self.options)
            self.options.extra_json = {
                **_mapping(self.options.extra_json),
                "stream_options": {**given, "include_usage": True},
            }
            self.hides_usage = True

    @contextmanager
    def attempt(self, request: Any) -> Iterator[None]:
        self._retry()
        mark_span_recorded(self._calls.project_id)
        try:
            yield
        except Exception as error:
            self._failed_attempt = self._calls.sdk.transport_error(error, request)
            raise

    def answered(self, response: Any) -> None:
        try:
            if response.is_success:
                streamed = self._body.get("stream") is True
                follow(response, self._ended, streamed=streamed, hide_usage=self.hides_usage)
            else:
                self._failed_attempt = self._client._make_status_error_from_response(response)
        except Exception:
            self._turn._drop("usage" if response.is_success else "failure", "unreadable_response")

    def raised(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._record(error, "failed")
            mark_recorded(error, "llm")
        else:
            # Cancelled, perhaps while it waited to try again.
            self._retry()

    def _retry(self) -> None:
        if self._failed_attempt is not None:
            self._retried, self._failed_attempt = self._failed_attempt, None
            self._record(self._retried, "retry")

    def _ended(self, response: Any, answer: Answer, broken_by: Exception | None) -> None:
        if self._polls and not self._calls.in_background.pop(self._polls, None):
            return
        if answer.background_id:
            self._calls.in_background[answer.background_id] = self._turn
        elif answer.usage_is_known or (answer.body.get("data") and not answer.error):
            # Middleware may join several answers into one, which keeps the id of one of them.
            joinable = bool(getattr(self._client, "middleware", None))
            model = labels.label(self._model) or labels.UNKNOWN
            self._turn._record_instrumented(answer.body, self._provider, model, joinable)
        elif answer.body.get("status") != "failed":
            self._turn._drop("usage", "usage_not_reported")

        sdk = self._calls.sdk
        if answer.error:
            self._record(sdk.stated_error(answer.error, response), "failed")
        elif broken_by is not None:
            self._record(sdk.transport_error(broken_by, response.request), "failed")
        else:
            if self._retried is not None:
                self._record(self._retried, "recovered")
                self._retried = None
            return
        mark_stream_recorded(response.request)

    def _record(self, error: Exception, outcome: Outcome) -> None:
        self._turn._fail(error, "llm", self._operation, outcome, self._provider, self._model)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}
