"""Runs the background jobs, each on its own thread, so that a slow one delays no other."""

import threading
from collections.abc import Iterable

import structlog

from meterline_cli.settings import Settings
from meterline_reports.alerts.jobs import alert_jobs
from meterline_store.clock import now_ms
from meterline_store.connection import Store, StoreError
from meterline_store.erasure import sweep_again
from meterline_store.jobs import Job
from meterline_store.retention import expire
from meterline_store.rollups.builder import Builder
from meterline_store.rollups.garbage import collect_garbage

log = structlog.get_logger()


def jobs(store: Store, settings: Settings, served_at: str) -> list[Job]:
    return [
        Job("rollups", 3, Builder(store).refresh),
        Job("garbage", 600, lambda now: collect_garbage(store, now)),
        Job("erasures", 5, lambda now: sweep_again(store, now)),
        Job("retention", 3600, lambda now: expire(store, settings.usage_retention_months, now)),
        *alert_jobs(store, settings.public_url or served_at),
    ]


class Worker:
    def __init__(self, jobs: Iterable[Job]) -> None:
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=(job,), name=f"meterline-{job.name}")
            for job in jobs
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, job: Job) -> None:
        while not self._stopping.is_set():
            try:
                for _ in job.run(now_ms()) or ():
                    if self._stopping.is_set():
                        return
            except StoreError as error:
                log.warning("a job will be tried again", job=job.name, cause=str(error))
            except Exception as error:
                log.error("a job failed", job=job.name, exc_info=error)
            self._stopping.wait(job.pause_seconds)
