"""A slot names one bucket of time at one level of detail, in 32 bits."""

from meterline_store.clock import DAY, HOUR, MINUTE, QUARTER, floor

GRAINS = (MINUTE, QUARTER, HOUR, DAY)
MINUTE_BITS = 27


def slot(level: int, grain: int, start: int) -> int:
    """Buckets of one level and grain sort together, in order of time, as a report reads them."""
    return (level * len(GRAINS) + GRAINS.index(grain)) << MINUTE_BITS | start // MINUTE


def recent_since(now: int) -> int:
    """From when a busy project has short-lived builds of every grain, to cover the open hour."""
    return floor(now, HOUR) - HOUR
