"""Usage and failures of Anthropic's Managed Agents, from live events or from stored history.

Every wire event takes its id and time from Anthropic's own events, and has the same quantities
whichever way it was read. So a reading that sees only part of a session leaves things out, and
no two readings count anything twice.
"""

from meterline.managed_agents.account import AccountReader
from meterline.managed_agents.recorder import SessionRecorder

__all__ = ["AccountReader", "SessionRecorder"]
