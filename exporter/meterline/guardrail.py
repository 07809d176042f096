"""A guardrail's check: its attempts, what they were billed, and how it ended."""

from collections.abc import Iterator
from types import TracebackType
from typing import TYPE_CHECKING, Self

from meterline import scope
from meterline.diagnostics import is_failure
from meterline.vocabulary import (
    GUARDRAIL_ATTEMPT_ANNOTATION,
    GUARDRAIL_NAME_ANNOTATION,
    GUARDRAIL_STAGE_ANNOTATION,
    Outcome,
    Stage,
)

if TYPE_CHECKING:
    from meterline.turn import Turn


class Guardrail:
    """One check of one rule. Made by `Turn.guardrail`.

        check = turn.guardrail("no_pii", "output", attempts=2)
        for attempt in check:
            with attempt:
                if not allowed(answer):
                    attempt.reject()

    An attempt that raises is followed by another, while there are any left. The last one's
    exception is let through, unless the rule passes on error.
    """

    def __init__(
        self, turn: "Turn", name: str, stage: Stage, attempts: int, pass_on_error: bool
    ) -> None:
        self.rejected = False
        """Whether the verdict was against the content."""
        self._turn = turn
        self._name = name
        self._stage = stage
        self._attempts = attempts
        self._pass_on_error = pass_on_error
        self._retrying = False
        self._error: BaseException | None = None

    def __iter__(self) -> Iterator["Attempt"]:
        number = 0
        while number == 0 or self._retrying:
            number += 1
            self._retrying = False
            annotations = {
                GUARDRAIL_NAME_ANNOTATION: self._name,
                GUARDRAIL_STAGE_ANNOTATION: self._stage,
                GUARDRAIL_ATTEMPT_ANNOTATION: number,
            }
            yield Attempt(self, self._turn._annotated(annotations), number)

    def _end(self, number: int, error: BaseException | None) -> bool:
        """Records how an attempt ended. Returns whether its exception stops here."""
        earlier, self._error = self._error, None
        if self.rejected:
            # An exception after the verdict is how the runtime acts on it.
            self._record(None, "rejected", number)
        elif error is None:
            if earlier is not None:
                self._record(earlier, "recovered", number)
        elif isinstance(error, Exception) and is_failure(error):
            if number < self._attempts:
                self._retrying, self._error = True, error
                self._record(error, "retry", number)
                return True
            self._record(error, "passed_on_error" if self._pass_on_error else "failed", number)
            return self._pass_on_error
        return False

    def _record(self, error: BaseException | None, outcome: Outcome, number: int) -> None:
        attempt = (self._name, self._stage, number)
        self._turn._fail(error, "guardrail", self._name, outcome, guardrail=attempt)


class Attempt:
    """One try at a check. Its calls, by hand or instrumented, carry the guardrail's annotations."""

    def __init__(self, check: Guardrail, turn: "Turn", number: int) -> None:
        self.number = number
        """Counted from 1."""
        self.record_response = turn.record_response
        self.record_usage = turn.record_usage
        self._check = check
        self._turn = turn

    def reject(self) -> None:
        """Gives the verdict against the content: block, deny or replace. Call it in the block."""
        self._check.rejected = True

    def __enter__(self) -> Self:
        scope.enter(self._turn, self)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> bool:
        scope.leave(self)
        return self._check._end(self.number, error)
