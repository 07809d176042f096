"""Sees to it that Python runs a SIGTERM handler, in the two cases where it would not.

Either would hang a `multiprocessing.Pool`, which sends its workers one SIGTERM and then waits.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_REMINDER_SECONDS = 0.1


class Reminder:
    """`is_due` says whether the handler is installed and is not already at work."""

    def __init__(self, is_due: Callable[[], bool]) -> None:
        self._is_due = is_due
        self._pipe: tuple[int, int] | None = None
        self._forking = threading.local()

    def start(self) -> None:
        """A signal that comes just before the main thread blocks goes unhandled, so repeat it."""
        if self._pipe is not None or not self._is_due():
            return
        self._pipe = reader, writer = os.pipe()
        os.set_blocking(writer, False)
        if (taken := signal.set_wakeup_fd(writer, warn_on_full_buffer=False)) != -1:
            signal.set_wakeup_fd(taken)
            return
        threading.Thread(target=self._run, args=(reader,), name="meterline", daemon=True).start()

    def before_fork(self) -> None:
        """A child forgets a signal that comes as it starts, unless the signal is held back."""
        self._forking.mask = None
        if self._is_due():
            self._forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})

    def after_fork(self) -> None:
        if (mask := getattr(self._forking, "mask", None)) is not None:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def after_fork_in_child(self) -> None:
        if self._pipe is not None:
            if (taken := signal.set_wakeup_fd(-1)) != self._pipe[1]:
                signal.set_wakeup_fd(taken)
            for descriptor in self._pipe:
                with suppress(OSError):
                    os.close(descriptor)
            self._pipe = None
        self.after_fork()

    def _run(self, reader: int) -> None:
        while numbers := os.read(reader, 512):
            if signal.SIGTERM in numbers:
                time.sleep(_REMINDER_SECONDS)
                if self._is_due():
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
