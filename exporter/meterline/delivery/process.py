"""Keeps every exporter's events through what happens to a process: fork, exit and SIGTERM."""

import atexit
import multiprocessing
import multiprocessing.util
import os
import signal
import threading
import weakref
from concurrent.futures import wait
from types import FrameType
from typing import TYPE_CHECKING

from meterline.delivery.signals import Reminder

if TYPE_CHECKING:
    from meterline.delivery.pipeline import Delivery

_DELIVERY_SECONDS = 3
"""Of the five that closing may take. The rest is for spooling."""

_watched: "set[weakref.ref[Delivery]]" = set()
_exiting = False
_main_thread_closing = False
_termination_waits = False


def watch(delivery: "Delivery") -> None:
    _watched.add(weakref.ref(delivery, _watched.discard))
    _take_sigterm()


def _take_sigterm() -> None:
    """If nothing else has. Python allows it in the main thread only, so it is tried at import."""
    if _in_main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _on_sigterm)
        # A spawned child imports the main module before it knows its parent.
        starting = getattr(multiprocessing.current_process(), "_inheriting", False)
        if starting or multiprocessing.parent_process():
            _reminder.start()


def is_exiting() -> bool:
    """Whether the last chance to deliver has passed, so that an event must go straight to disk."""
    return _exiting


def wind_up(deliveries: "list[Delivery]") -> None:
    """Closes them all under one deadline. A SIGTERM that comes meanwhile waits for the end."""
    global _main_thread_closing, _termination_waits
    in_main_thread = _in_main_thread()
    if in_main_thread:
        _main_thread_closing = True
    try:
        closing = [delivery.begin_closing() for delivery in deliveries]
        wait([flush for flush in closing if flush is not None], _DELIVERY_SECONDS)
    finally:
        for delivery in deliveries:
            delivery.finish_closing()
        if in_main_thread:
            _main_thread_closing = False
            if _termination_waits:
                _termination_waits = False
                _on_sigterm(signal.SIGTERM, None)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _deliveries() -> "list[Delivery]":
    return [delivery for reference in _watched.copy() if (delivery := reference()) is not None]


def _on_sigterm(number: int, frame: FrameType | None) -> None:
    """Ends the process as SIGTERM would have, unless a handler that took over only passed it on."""
    global _termination_waits
    if _main_thread_closing:
        _termination_waits = True
        return
    try:
        wind_up(_deliveries())
    finally:
        if signal.getsignal(signal.SIGTERM) is _on_sigterm:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)


def _on_exit() -> None:
    global _exiting
    _exiting = True
    wind_up(_deliveries())


def _on_fork() -> None:
    global _exiting, _main_thread_closing, _termination_waits
    _exiting = _main_thread_closing = _termination_waits = False
    for delivery in _deliveries():
        delivery.reset()
    _reminder.after_fork_in_child()


def _watch_multiprocessing_exit() -> None:
    """Its children skip `atexit`, and forget their finalizers as they start."""
    multiprocessing.util.Finalize(None, _on_exit, exitpriority=-100)


def _on_multiprocessing_fork(_: object) -> None:
    _watch_multiprocessing_exit()
    _reminder.start()


_reminder = Reminder(
    lambda: signal.getsignal(signal.SIGTERM) is _on_sigterm and not _main_thread_closing
)

atexit.register(_on_exit)
os.register_at_fork(
    before=_reminder.before_fork, after_in_parent=_reminder.after_fork, after_in_child=_on_fork
)
multiprocessing.util.register_after_fork(_on_exit, _on_multiprocessing_fork)
_watch_multiprocessing_exit()
_take_sigterm()
