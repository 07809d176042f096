"""Where a reading of an account stopped. Losing it costs time, and changes no total."""

import sqlite3
from datetime import datetime
from pathlib import Path

_SINCE = ""
"""The key, beside the sessions' ids, of the time from which sessions must still be listed."""


class Checkpoint:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.execute("CREATE TABLE IF NOT EXISTS marks (key TEXT PRIMARY KEY, mark TEXT)")

    def mark(self, session_id: str) -> str | None:
        """The session's state when it was last delivered in full."""
        row = self._database.execute(
            "SELECT mark FROM marks WHERE key = ?", [session_id]
        ).fetchone()
        return row[0] if row else None

    def set_mark(self, session_id: str, mark: str) -> None:
        self._database.execute("REPLACE INTO marks VALUES (?, ?)", [session_id, mark])

    @property
    def since(self) -> datetime | None:
        """Every session created before this is finished and delivered."""
        text = self.mark(_SINCE)
        return datetime.fromisoformat(text) if text else None

    @since.setter
    def since(self, moment: datetime) -> None:
        self.set_mark(_SINCE, moment.isoformat())

    def close(self) -> None:
        self._database.close()
