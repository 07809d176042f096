"""Row versions, which decide which copy of an event stands: the highest."""

from meterline_store.clock import now_us

_MIDDLE = 2**63


def delivery_version() -> int:
    """Falls with time, so that the first delivery of an event stands."""
    return _MIDDLE - 1 - now_us()


def revision_version() -> int:
    """Rises with time from above every delivery, so that the latest revision stands."""
    return _MIDDLE + now_us()


def written_ms(version: int) -> int:
    return (version - _MIDDLE if version >= _MIDDLE else _MIDDLE - 1 - version) // 1000
