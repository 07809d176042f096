"""Time as the store counts it: whole milliseconds since 1970, UTC."""

import time
from datetime import UTC, datetime, timedelta

SECOND = 1000
MINUTE = 60 * SECOND
QUARTER = 15 * MINUTE
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MS = timedelta(milliseconds=1)


def now_ms() -> int:
    return time.time_ns() // 10**6


def now_us() -> int:
    return time.time_ns() // 10**3


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MS


def from_ms(ms: int) -> datetime:
    return _EPOCH + ms * _MS


def stored(ms: int) -> str:
    """The one spelling of a DateTime64 that every version of ClickHouse reads alike."""
    return f"{ms // 1000}.{ms % 1000:03}"


def floor(ms: int, step: int) -> int:
    return ms - ms % step


def ceil(ms: int, step: int) -> int:
    return ms + -ms % step
