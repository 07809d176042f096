"""The exporter's log, which repeats itself at most once a minute."""

import logging
import time

_QUIET_SECONDS = 60

_logger = logging.getLogger("meterline")
_quiet_until: dict[str, float] = {}


def warn(message: str, *arguments: object) -> None:
    """Logs a warning, unless `message` was logged lately. No argument may come from an event."""
    now = time.monotonic()
    if now >= _quiet_until.get(message, now):
        _quiet_until[message] = now + _QUIET_SECONDS
        _logger.warning(message, *arguments)
