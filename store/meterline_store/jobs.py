"""Work that the worker repeats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    name: str
    pause_seconds: float
    run: Callable[[int], Iterable[None] | None]
    """Takes the time. A long job yields between its steps, and is stopped there."""
