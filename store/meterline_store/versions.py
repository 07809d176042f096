"""Row versions, which decide which copy of an event stands: the highest.

Deliveries are below 2^63. Repriced rows are above it, and so beat every delivery.
"""

from meterline_store.clock import now_us

_MIDDLE = 2**63


def delivery_version() -> int:
    """Falls with time, so that the first delivery of an event stands."""
    return _MIDDLE - 1 - now_us()


def written_ms(version: int) -> int:
    """When a row was delivered, whether or not it has been repriced since."""
    return (version - _MIDDLE if version >= _MIDDLE else _MIDDLE - 1 - version) // 1000


def written_ms_sql(version: str = "version") -> str:
    """`written_ms` of an SQL expression."""
    return f"intDiv(toInt64(greatest({version}, bitNot({version})) - {_MIDDLE}), 1000)"
