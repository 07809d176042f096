"""Reads the stored history of an account's sessions."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from meterline.exporter import Exporter
from meterline.managed_agents.checkpoint import Checkpoint
from meterline.managed_agents.entries import Entry
from meterline.managed_agents.ledger import EVENT_TYPES, Ledger
from meterline.providers.anthropic import message_usage
from meterline.providers.fields import fields

if TYPE_CHECKING:
    from anthropic import Anthropic
    from anthropic.types.beta import BetaManagedAgentsSession as Session

REQUESTS_PER_MINUTE = 300
"""Half of an organisation's limit, which its agents' orchestrators share."""

_ACCOUNT_WIDE = (401, 429)
"""Any other refusal may concern one session, which must not keep the rest from being read."""

_PAGE_SIZE = 100
_EVENTS_BETWEEN_FLUSHES = 5000
_FLUSH_SECONDS = 30
_SETTLING = timedelta(minutes=1)
"""How long listings are given to catch up with a change to a session."""


class UndeliveredError(Exception):
    """The exporter's destination does not answer."""


@dataclass
class Progress:
    """Numbers of sessions."""

    read: int = 0
    unchanged: int = 0
    failed: int = 0
    """Unreadable, or refused by the destination. The next pass tries them again."""


class AccountReader:
    """Sends what `client` can see to `exporter`. It blocks, and raises what the SDK raises."""

    def __init__(
        self,
        client: "Anthropic",
        exporter: Exporter,
        requests_per_minute: int = REQUESTS_PER_MINUTE,
    ) -> None:
        self._pause_seconds = 60 / requests_per_minute
        self._sessions = client.beta.sessions
        self._exporter = exporter
        self._next_request = 0.0

    def read_session(self, session: "Session") -> bool:
        """Delivers the whole history of a session, as just retrieved. False if any was refused.

        Raises UndeliveredError.
        """
        ledger = Ledger(session, whole_history=True)
        events, threads = self._sessions.events, self._sessions.threads
        # The primary thread comes first, so that the others are complete up to its last snapshot.
        stored = self._listed(events.list, session.id, order="asc", types=list(EVENT_TYPES))
        primary = list(ledger.entries(stored))
        children: list[Entry] = []
        for thread in self._listed(threads.list, session.id):
            if thread.parent_thread_id:
                stored = self._listed(threads.events.list, thread.id, session_id=session.id)
                children += ledger.entries(stored, thread)
        history = ledger.read_history(primary, children, finished=_is_finished(session))
        accepted = True
        for count, event in enumerate(history, start=1):
            accepted &= self._exporter.record_event(event)
            if count % _EVENTS_BETWEEN_FLUSHES == 0:
                accepted &= self._flush()
        return self._flush() and accepted

    def read_account(self, checkpoint: Path) -> Progress:
        """One pass over the sessions that changed since the file `checkpoint` last saw them.

        Raises UndeliveredError. What was delivered before any error is not read again.
        """
        progress = Progress()
        with contextlib.closing(Checkpoint(checkpoint)) as saved:
            since = {"created_at_gte": saved.since - _SETTLING} if saved.since else {}
            all_done = True
            for session in self._listed(
                self._sessions.list, order="asc", include_archived=True, limit=_PAGE_SIZE, **since
            ):
                finished = _is_finished(session)
                all_done &= self._bring_up_to_date(session, saved, progress) and finished
                if all_done:
                    saved.since = session.created_at
        return progress

    def _bring_up_to_date(self, session: "Session", saved: Checkpoint, progress: Progress) -> bool:
        from anthropic import APIStatusError

        mark = _mark(session)
        if mark and mark == saved.mark(session.id):
            progress.unchanged += 1
            return True
        try:
            delivered = self.read_session(session)
        except APIStatusError as error:
            if error.status_code == 404:
                return False  # Deleted since it was listed.
            if error.status_code in _ACCOUNT_WIDE:
                raise
            delivered = False
        except (AttributeError, TypeError, ValueError):
            delivered = False
        progress.read += delivered
        progress.failed += not delivered
        if delivered and mark:
            saved.set_mark(session.id, mark)
        return delivered

    def _flush(self) -> bool:
        if self._exporter.flush(_FLUSH_SECONDS):
            return True
        # A refusal is reported once, so a second failure means that events are still waiting.
        if self._exporter.flush():
            return False
        raise UndeliveredError("events could not be delivered to Meterline")

    def _listed(self, request: Callable[..., Any], *path: str, **query: object) -> Iterator[Any]:
        """Every item of a listing, with a pause before each page."""
        cursor: dict[str, str] = {}
        while True:
            time.sleep(max(0.0, self._next_request - time.monotonic()))
            self._next_request = time.monotonic() + self._pause_seconds
            page = request(*path, **query, **cursor)
            yield from page.data
            if not page.next_page:
                return
            cursor = {"page": page.next_page}


def _is_at_rest(session: "Session") -> bool:
    changed = max(session.updated_at, session.archived_at or session.updated_at)
    return session.status in ("idle", "terminated") and changed < datetime.now(UTC) - _SETTLING


def _is_finished(session: "Session") -> bool:
    """Whether the session can never run again."""
    return _is_at_rest(session) and (session.status == "terminated" or bool(session.archived_at))


def _mark(session: "Session") -> str | None:
    """Changes whenever a session at rest has done anything since. None for any other."""
    if not _is_at_rest(session):
        return None
    usage = fields(session.usage)
    totals = [*message_usage(usage).values(), usage.get("active_seconds")]
    return f"{session.updated_at.isoformat()} {_is_finished(session)} {totals}"
