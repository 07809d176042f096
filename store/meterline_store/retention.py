"""Removes what is past its time. Failures and their rollups expire by their tables' TTL."""

from meterline_store.clock import MINUTE, from_ms, to_ms
from meterline_store.connection import Store
from meterline_store.datasets import ACTIVITY, FAILURE_RETENTION, FAILURES, USAGE


def expire(store: Store, usage_months: int | None, now: int) -> None:
    """Keeps this month and `usage_months` whole months before it, in UTC, or else everything."""
    _forget_builds(store, FAILURES.kind, now - FAILURE_RETENTION)
    if usage_months is None:
        return
    today = from_ms(now).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    year, month = divmod(today.year * 12 + today.month - 1 - usage_months, 12)
    first_kept = today.replace(year=year, month=month + 1)
    for dataset in (USAGE, ACTIVITY):
        # Events first: a reader uses no build of a time that has none.
        for table in (dataset.events, dataset.rollups):
            for row in store.rows(
                """
                SELECT DISTINCT partition_id FROM system.parts
                WHERE database = currentDatabase() AND table = {table:String} AND active
                    AND partition_id < {first_kept:String}
                """,
                {"table": table, "first_kept": f"{first_kept:%Y%m}"},
            ):
                store.execute(f"ALTER TABLE {table} DROP PARTITION {int(row['partition_id'])}")
        _forget_builds(store, dataset.kind, to_ms(first_kept))


def _forget_builds(store: Store, kind: str, before: int) -> None:
    old = "kind = {kind:String} AND minute < {before:Int64}"
    parameters = {"kind": kind, "before": before // MINUTE}
    if store.rows(f"SELECT 1 FROM rollup_builds WHERE {old} LIMIT 1", parameters):
        store.execute(f"ALTER TABLE rollup_builds DELETE WHERE {old}", parameters)
