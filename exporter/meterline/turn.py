"""A turn: the calls and failures that one request to an agent causes."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Self

from meterline import labels, scope
from meterline.delivery.queue import EventQueue
from meterline.diagnostics import Source, diagnose
from meterline.failure import failure_fields
from meterline.guardrail import Guardrail
from meterline.labels import Fields
from meterline.providers import read_response
from meterline.twins import Twins, is_recorded
from meterline.vocabulary import Category, EventKind, Outcome, Stage, canonical_provider
from meterline.watch import Watch

_UNOWNED_SECONDS = 2
"""How long an instrumented call outside any turn waits for a record by hand to name one."""

_USUAL_APIS = {
    "openai": "responses",
    "anthropic": "messages",
    "google": "generate_content",
    "aws": "converse",
}


class Turn:
    """Records for one participant of a session. Made by `Session.turn`.

    No method blocks or raises: what cannot be recorded is counted as dropped. Inside
    `with turn:`, instrumented clients and decorated tools record to this turn.
    """

    __slots__ = ("_labels", "_queue", "_twins", "_within")

    def __init__(
        self, queue: EventQueue, twins: Twins, labels: Fields, within: "Turn | None" = None
    ) -> None:
        self._within = within
        self._queue = queue
        self._twins = twins
        self._labels = labels

    def __enter__(self) -> Self:
        scope.enter(self, self)
        return self

    def __exit__(self, *exception: object) -> None:
        scope.leave(self)

    def record_response(self, response: object, provider: str, model: str | None = None) -> None:
        """Records what a provider's response, as an SDK object or a dict, says was billed.

        `model` is used where the response names none. Nothing else of the response is kept.
        """
        try:
            for call in read_response(response, provider, model):
                if not (self._twins.calls and self._is_twin(call)):
                    self._queue.put("usage", self._labels, call)
        except Exception:
            if not self._twins.has_seen(response):
                self._queue.drop("usage", "unreadable_response")

    def record_usage(
        self,
        provider: str,
        model: str,
        usage: Mapping[str, float],
        *,
        service_tier: str | None = None,
        cost: Decimal | str | None = None,
    ) -> None:
        """Records one billed call. The usage types must be disjoint. `cost` is USD, as stated."""
        try:
            call: Fields = {"provider": provider, "model": model, "usage": {**usage}}
            if service_tier is not None:
                call["service_tier"] = service_tier
            if cost is not None:
                call["cost"] = cost
            if not (self._twins.calls and self._is_twin(call)):
                self._queue.put("usage", self._labels, call)
        except Exception:
            self._queue.drop("usage", "invalid")

    def record_failure(
        self,
        error: BaseException | Mapping[str, Any] | None,
        category: Category,
        operation: str,
        outcome: Outcome = "failed",
        *,
        provider: str | None = None,
        model: str | None = None,
        source: Source = None,
    ) -> None:
        """Records the allowlisted facts of an exception, or of a sandbox's diagnosis of one.

        For `recovered`, pass the error that was recovered from; for `rejected`, None. `source` is
        as for `tool`. A cancellation is not recorded.
        """
        try:
            # Instrumentation cannot know that its caller went on to recover.
            under = "llm" if category == "llm" else operation
            is_twin = outcome in ("failed", "retry") and is_recorded(error, under)
        except Exception:
            is_twin = False
        if not is_twin:
            self._fail(error, category, operation, outcome, provider, model, source)

    def tool(self, operation: str, *, source: Source = None) -> Watch:
        """A block that records what a tool raises, and lets it through.

        `source` is the tool's function, or the text that it was compiled from. Without it, the
        tool is found in the traceback.
        """
        return Watch(self, "tool", operation, source=source)

    def llm(self, provider: str, model: str | None = None, *, api: str | None = None) -> Watch:
        """A block that records what a model call raises, and lets it through.

        The operation is `provider.api`, by default with the provider's usual API.
        """
        provider = canonical_provider(labels.name(provider))
        operation = f"{provider}.{labels.label(api) or _USUAL_APIS.get(provider, 'chat')}"
        return Watch(self, "llm", operation, provider=provider, model=model)

    def guardrail(
        self, name: str, stage: Stage, *, attempts: int = 1, pass_on_error: bool = False
    ) -> Guardrail:
        """One check of a rule: iterate over its attempts, and run each in a `with` block."""
        return Guardrail(self, name, stage, attempts, pass_on_error)

    def _annotated(self, annotations: Mapping[str, object]) -> "Turn":
        return Turn(self._queue, self._twins, labels.extended(self._labels, annotations), self)

    def _is_twin(self, call: Mapping[str, Any]) -> bool:
        """Whether an instrumented client recorded the call. If for no turn, this one takes it."""
        seen = self._twins.claim(call, self._within or self)
        if unowned := self._queue.withdraw(seen):
            at, _, fields = unowned
            self._queue.put("usage", self._labels, fields, at)
        return seen is not None

    def _record_instrumented(self, body: object, provider: str, model: str, joinable: bool) -> None:
        turn = (self._within or self) if self._labels else None
        try:
            for call in read_response(body, provider, model):
                seen = self._twins.expect(call, turn, any_usage=joinable)
                if turn is None:
                    self._queue.postpone(seen, _UNOWNED_SECONDS, "usage", self._labels, call)
                else:
                    self._queue.put("usage", self._labels, call)
        except ValueError:
            self._drop("usage", "unreadable_response")

    def _drop(self, kind: EventKind, reason: str) -> None:
        self._queue.drop(kind, reason)

    def _fail(
        self,
        error: BaseException | Mapping[str, Any] | None,
        category: Category,
        operation: str,
        outcome: Outcome,
        provider: str | None = None,
        model: str | None = None,
        source: Source = None,
        guardrail: tuple[str, Stage, int] | None = None,
    ) -> None:
        try:
            diagnosis = {} if error is None else diagnose(error, str(operation), source)
            if diagnosis is not None:
                fields = failure_fields(
                    diagnosis, category, operation, outcome, provider, model, guardrail
                )
                self._queue.put("failure", labels.of_agent(self._labels), fields)
        except Exception:
            self._queue.drop("failure", "invalid")
