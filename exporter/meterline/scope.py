"""Which turn the running code belongs to. Tasks inherit it, as they do any context variable."""

from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from meterline.turn import Turn


class _Scope(NamedTuple):
    block: object
    """Whose `with` block this is."""
    turn: "Turn"
    offered: "Turn | None"
    outer: "_Scope | None"


_current: ContextVar[_Scope | None] = ContextVar("meterline_scope", default=None)


def current_turn() -> "Turn | None":
    scope = _current.get()
    return None if scope is None else scope.offered or scope.turn


def enter(turn: "Turn", block: object) -> None:
    outer = _current.get()
    if outer is not None and outer.offered is block:
        # A turn with a block of its own ends with that block.
        outer = outer._replace(offered=None)
    _current.set(_Scope(block, turn, None, outer))


def leave(block: object) -> None:
    """Ends the block's scope. Unlike a token's reset, this is safe from another context."""
    scope = _current.get()
    while scope is not None and scope.block is not block:
        scope = scope.outer
    if scope is not None:
        _current.set(scope.outer)


def offer(turn: "Turn", block: object) -> None:
    """Makes `turn` current for the rest of the block, if that is the innermost one."""
    scope = _current.get()
    if scope is not None and scope.block is block:
        _current.set(_Scope(block, scope.turn, turn, scope.outer))
