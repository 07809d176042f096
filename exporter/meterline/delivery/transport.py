"""What the worker needs of HTTP and of Pub/Sub."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

SEND_TIMEOUT_SECONDS = 30


class Unavailable(Exception):
    """The batch may be accepted later. The message is safe to log."""

    def __init__(self, cause: str, retry_after_seconds: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_seconds = retry_after_seconds


class Refused(Exception):
    """The batch will never be accepted."""


class TooLarge(Refused):
    """The batch may be accepted in parts."""


class Transport(Protocol):
    def send(self, body: bytes) -> int:
        """Makes one attempt. Returns how many lines the destination rejected, and has counted."""

    def close(self) -> None: ...


class Destination(NamedTuple):
    address: str
    connect: Callable[[], Transport]
    """Called by each worker, so that no connection is shared across a fork."""
