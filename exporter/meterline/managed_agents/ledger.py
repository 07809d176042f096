"""Turns a session's events into wire events. There is no I/O here."""

from collections.abc import Iterable, Iterator

from meterline.managed_agents.agents import ThreadAgent
from meterline.managed_agents.entries import Entry, WireEvent, moment
from meterline.managed_agents.incidents import ERRORS, TOOL_ANSWERS, TOOL_USES, Incidents
from meterline.managed_agents.spending import (
    GRADING,
    REQUEST,
    SNAPSHOT,
    STATUSES,
    UNSEEN_WORK,
    Spending,
)
from meterline.providers.fields import NO_FIELDS, fields

_SPENDING = (REQUEST, GRADING, SNAPSHOT, *STATUSES, *UNSEEN_WORK)
EVENT_TYPES = (*_SPENDING, *TOOL_USES, *TOOL_ANSWERS, *ERRORS)
"""The types that are read. Any other is skipped."""


class Ledger:
    """One session. `whole_history` promises every event of every thread, up to some moment."""

    def __init__(self, session: object, *, whole_history: bool) -> None:
        self._session = fields(session)
        self._primary = ThreadAgent.of(self._session, NO_FIELDS)
        self._spending = Spending(self._session, whole_history=whole_history)
        self._incidents = Incidents(whole_history=whole_history)

    def entries(self, events: Iterable[object], thread: object = None) -> Iterator[Entry]:
        """The events that matter, from one thread."""
        agent, thread_id = self._primary, None
        if (child := fields(thread)).get("parent_thread_id"):
            agent, thread_id = ThreadAgent.of(self._session, child), child.get("id")
        for event in events:
            known = fields(event).get("type") in EVENT_TYPES
            if known and (entry := Entry.of(event, agent, thread_id)):
                yield entry

    def read(self, entry: Entry) -> list[WireEvent]:
        """Takes each entry once, in the order of its time."""
        events = self._spending.read(entry)
        if failure := self._incidents.read(entry):
            events.append(failure)
        return events

    def read_history(
        self, primary: list[Entry], children: list[Entry], *, finished: bool
    ) -> Iterator[WireEvent]:
        """Everything in a session. An event on both a child and the primary is the child's.

        A `finished` session can never change, so its own usage serves as a last snapshot.
        """
        unique: dict[str, Entry] = {}
        for entry in (*children, *primary):
            unique.setdefault(entry.id, entry)
        history = sorted(unique.values(), key=lambda entry: entry.at)
        snapshots = (entry.body for entry in history if _is_snapshot(entry))
        self._spending.expect(next(snapshots, self._session))
        for entry in history:
            yield from self.read(entry)
            if _is_snapshot(entry):
                self._spending.expect(next(snapshots, self._session))
        if finished:
            # Status events can still follow, so only a request's time is certain to stay the last.
            requests = (entry.at for entry in history if entry.type == REQUEST)
            at = max(requests, default=moment(self._session.get("created_at")))
            final = Entry(self._session.get("id"), SNAPSHOT, at, self._primary, None, self._session)
            yield from self._spending.close(final)


def _is_snapshot(entry: Entry) -> bool:
    return entry.type == SNAPSHOT and entry.thread_id is None
