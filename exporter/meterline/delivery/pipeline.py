"""One exporter's queue, backlog and worker, and their life in a process."""

import threading
from concurrent.futures import Future

from meterline import log
from meterline.delivery import process
from meterline.delivery.activity import Activity
from meterline.delivery.backlog import Backlog
from meterline.delivery.queue import EventQueue
from meterline.delivery.spool import Spool
from meterline.delivery.transport import Destination
from meterline.delivery.worker import Worker

_ATTEMPTS_AT_CLOSE = 3


class Delivery:
    """The worker starts with the exporter, and again at the first event after a fork or a close."""

    def __init__(self, project_id: str, destination: Destination, spool: Spool) -> None:
        self._project_id = project_id
        self._destination = destination
        self._spool = spool
        self.queue = EventQueue(self._attend)
        self.activity = Activity(self.queue)
        self.reset()
        process.watch(self)
        self._attend()

    def reset(self) -> None:
        """Starts afresh. In a forked child, what was queued or open is still the parent's."""
        self.queue.reset()
        self.activity.reset()
        self._backlog = Backlog(self._project_id, self.queue, self._spool)
        self._worker: Worker | None = None
        self._starting = threading.RLock()

    def flush(self) -> Future[bool]:
        if (worker := self._running_worker()) is not None:
            return worker.flush()
        undelivered = Future[bool]()
        undelivered.set_result(False)
        return undelivered

    def close(self) -> None:
        process.wind_up([self])

    def begin_closing(self) -> Future[bool] | None:
        """Asks the worker, if there is one, for its last deliveries."""
        worker = self._worker
        return None if worker is None else worker.flush(_ATTEMPTS_AT_CLOSE)

    def finish_closing(self) -> None:
        """Stops the worker and spools what is left, with any batch that it is still sending."""
        with self._starting:
            worker, self._worker = self._worker, None
            self.queue.attended = False
        if worker is not None:
            worker.stop()
        self._backlog.save()

    def _attend(self) -> None:
        if (worker := self._worker) is not None:
            worker.wake()
        elif process.is_exiting():
            self._backlog.save()
        else:
            self._running_worker()

    def _running_worker(self) -> Worker | None:
        with self._starting:
            if self._worker is None:
                self._worker = worker = Worker(self._backlog, self.activity, self._destination)
                self.queue.attended = True
                try:
                    worker.thread.start()
                except RuntimeError:
                    self._worker = None
                    self.queue.attended = False
                    log.warn("Meterline cannot start its thread")
            return self._worker
