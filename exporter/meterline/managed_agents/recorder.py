"""The adapter that an orchestrator feeds while a session runs."""

import threading

from meterline import log
from meterline.exporter import Exporter
from meterline.managed_agents.ledger import Ledger
from meterline.recent import Recent


class SessionRecorder:
    """Records one session, given as the SDK's object or its dict. It makes no requests.

    Feed it every event in order; after connecting late or again, feed the history first.
    Repeats are harmless. It may be shared by threads and tasks.
    """

    def __init__(self, exporter: Exporter, session: object) -> None:
        self._exporter = exporter
        self._ledger = Ledger(session, whole_history=False)
        self._seen: Recent[None] = Recent()
        self._reading = threading.Lock()

    def record(self, event: object, thread: object = None) -> None:
        """Never raises. With an event from a child thread's own stream, pass that `thread`."""
        try:
            for entry in self._ledger.entries([event], thread):
                with self._reading:
                    key = f"{entry.thread_id}:{entry.id}"
                    if key not in self._seen:
                        self._seen[key] = None
                        for wire_event in self._ledger.read(entry):
                            self._exporter.record_event(wire_event)
        except Exception as error:
            log.warn("A Managed Agents event could not be read: %s", type(error).__name__)
