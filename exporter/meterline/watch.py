"""The block around a tool's or a model's call."""

from types import TracebackType
from typing import TYPE_CHECKING, Any

from meterline import scope
from meterline.vocabulary import Category

if TYPE_CHECKING:
    from meterline.turn import Turn


class Watch:
    """A `with` block in a turn, which records the exception that leaves it."""

    __slots__ = ("_category", "_details", "_operation", "_turn")

    def __init__(self, turn: "Turn", category: Category, operation: str, **details: Any) -> None:
        self._turn = turn
        self._category = category
        self._operation = operation
        self._details = details

    def __enter__(self) -> None:
        current = scope.current_turn()
        # Within a guardrail's attempt, calls keep its annotations.
        scope.enter(current if current and current._within is self._turn else self._turn, self)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        scope.leave(self)
        if error is not None:
            self._turn.record_failure(error, self._category, self._operation, **self._details)
