"""The worker's part in alerts."""

from meterline_store.connection import Store
from meterline_store.jobs import Job


def alert_jobs(store: Store, public_url: str) -> list[Job]:
    return []
