from datetime import UTC, datetime, timedelta

from meterline_store.clock import DAY, now_ms, to_ms
from meterline_store.retention import expire
from tests.service import T0, activity, failure, usage


def count(store, table):
    return store.rows(f"SELECT count() AS n FROM {table}")[0]["n"]


def test_usage_is_kept_until_a_limit_is_set_and_then_goes_by_whole_months(own_service):
    project, store = own_service.project(), own_service.store
    gone, kept = datetime(2025, 11, 30, 23, 59, tzinfo=UTC), datetime(2025, 12, 1, tzinfo=UTC)
    project.send(usage(gone), activity(gone, agent_id="a"), usage(kept, cost="5"))
    project.roll_up()
    now, window = to_ms(datetime(2026, 2, 10, tzinfo=UTC)), {"start": "2025-01-01"}
    expire(store, None, now)
    assert project.report("cost", **window)["totals"]["calls"] == 2
    expire(store, 2, now)
    assert project.report("cost", **window)["totals"]["cost"] == "5"
    assert count(store, "activity_events") == count(store, "activity_rollups") == 0
    for table, minute in (("usage_rollups", "toUInt32(moment) / 60"), ("rollup_builds", "minute")):
        assert store.rows(f"SELECT min({minute}) * 60 AS s FROM {table}") == [
            {"s": kept.timestamp()}
        ]


def test_failures_go_after_90_days_from_rollups_too(own_service):
    project, store = own_service.project(), own_service.store
    project.send(failure(T0 - timedelta(days=88)), failure(operation="recent"))
    project.roll_up()
    store.execute(
        "INSERT INTO failure_rollups"
        " SELECT * REPLACE (moment - INTERVAL 91 DAY AS moment) FROM failure_rollups"
    )
    for table, time in (
        ("managed_agent_failures", "timestamp"),
        ("failure_rollups", "moment"),
        ("failure_issues", "last_ever"),
    ):
        store.execute(f"OPTIMIZE TABLE {table}")
        oldest = store.rows(f"SELECT min(toInt64(toDateTime({time}))) AS s FROM {table}")
        assert oldest[0]["s"] > (T0 - timedelta(days=1)).timestamp()
    assert count(store, "rollup_builds")
    expire(store, None, now_ms() + 90 * DAY)
    assert not count(store, "rollup_builds")
