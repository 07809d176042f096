import dataclasses
from datetime import UTC, datetime, timedelta

import pytest

from meterline_reports.alerts.jobs import alert_jobs
from meterline_store import connection, erasure
from meterline_store.clock import HOUR, now_ms
from meterline_store.erasure import sweep_again
from meterline_store.tombstones import Tombstones
from tests.service import SERVER_URL, T0, activity, eventually, ok, usage

NAME = "zoë.o'hara@example.com"


def erase(project, name=NAME, **options):
    return project.request("POST", "/erasures", json={"participant_name": name}, **options)


def by_user(project, **params):
    rows = project.report("cost", group_by="user", **params)["usage"]
    return {row["participant_name"]: row["calls"] for row in rows}


def history():
    return [
        usage(participant_name=NAME, annotations={"team": "sales", "owner": NAME}),
        usage(T0 - timedelta(days=40), participant_name=NAME, room=NAME),
        usage(participant_name="bob", charged_principal=NAME),
        activity(room="lobby", participant_name=NAME),
    ]


def tables_that_hold(store, name):
    tables = store.rows(
        "SELECT name FROM system.tables WHERE database = currentDatabase()"
        " AND engine LIKE '%MergeTree'"
    )
    return [
        table["name"]
        for table in tables
        if name in str(store.rows(f"SELECT * FROM {table['name']}"))
    ]


def test_the_name_goes_from_every_table_and_no_total_changes(own_service):
    project, events, name = own_service.project(), history(), "o'hara"
    project.send(*events)
    project.send(*events)
    project.roll_up()
    window = {"start": T0 - timedelta(days=60), "group_by": "annotation:team"}
    before = project.report("cost", **window)
    assert len(tables_that_hold(own_service.store, name)) == 4

    assert ok(erase(project)) == {"events_changed": 4}

    assert tables_that_hold(own_service.store, name) == []
    assert project.report("cost", **window) == before
    assert by_user(project, start=window["start"]) == {"Unknown user": 2, "bob": 1}
    [minutes] = project.report("active_room_participants")["usage"]
    assert (minutes["participant_kind"], minutes["connected_minutes"]) == ("unknown", 1)
    project.send(*events)
    assert tables_that_hold(own_service.store, name) == []
    assert project.report("cost", **window) == before


def test_it_goes_from_closed_months_budgets_and_their_alerts(own_service):
    project, store = own_service.project(), own_service.store
    old, now = T0 - timedelta(days=70), datetime.now(UTC)
    project.send(usage(old, participant_name=NAME), usage(now, participant_name=NAME, cost="9"))
    ok(project.request("POST", "/closings", json={"month": f"{old:%Y-%m}"}))
    theirs = {"name": f"for {NAME}", "amount": "1", "scope": "user"}
    for budget in (
        theirs | {"value": "bob"},
        theirs | {"value": NAME},
        {"name": "all", "amount": "1"},
    ):
        ok(project.request("POST", "/budgets", json=budget))
    destination = {"type": "webhook", "url": "http://127.0.0.1:1/", "money": True}
    ok(own_service.http.put("/alerts/destinations/hook", json=destination))
    [job] = [job for job in alert_jobs(store, "http://x") if job.name == "budget-alerts"]
    list(job.run(now_ms()))
    holding = {"usage_events", "statement_lines", "budgets", "alert_deliveries"}
    assert set(tables_that_hold(store, "hara")) == holding
    before = ok(project.get(f"/statements/{old:%Y-%m}", group_by="user"))

    ok(erase(project))

    assert tables_that_hold(store, "hara") == []
    assert (
        ok(project.get(f"/statements/{old:%Y-%m}", group_by="user"))["totals"] == before["totals"]
    )
    assert [budget["name"] for budget in ok(project.get("/budgets"))["budgets"]] == ["all"]
    assert len(ok(project.get("/alerts"))["alerts"]) == 1


@pytest.mark.skipif(bool(SERVER_URL), reason="a server's files are out of reach")
def test_the_parts_that_held_the_name_leave_the_disk(own_service, engine_folder):
    project, store = own_service.project(), own_service.store
    project.send(*history())
    project.roll_up()
    parts = store.rows(
        "SELECT path FROM system.parts WHERE database = currentDatabase()"
        " AND match(table, '^(usage|activity)_')"
    )
    ok(erase(project))
    assert parts
    eventually(lambda: not any((engine_folder / part["path"]).exists() for part in parts), 60)
    mutations = list(engine_folder.rglob("mutation_*.txt"))
    assert mutations
    assert not any("hara" in path.read_text() for path in mutations)


def test_late_events_lose_the_name_and_new_use_and_other_projects_keep_it(service):
    project, other = service.project(), service.project()
    other.send(usage(participant_name=NAME))
    ok(erase(project))
    soon = datetime.now(UTC) + timedelta(seconds=1)
    project.send(usage(participant_name=NAME), usage(soon, participant_name=NAME))
    sweep_again(service.store, now_ms() + HOUR)
    assert by_user(project, end=soon + timedelta(seconds=1)) == {"Unknown user": 1, NAME: 1}
    assert by_user(other) == {NAME: 1}


def test_an_event_stamped_ahead_of_time_is_erased_for_good(own_service):
    project = own_service.project()
    ahead = usage(datetime.now(UTC) + timedelta(hours=1), participant_name=NAME)
    project.send(ahead)
    ok(erase(project))
    project.send(ahead)
    assert tables_that_hold(own_service.store, "hara") == []


def test_a_write_that_was_under_way_is_swept_by_the_worker(project, monkeypatch):
    ok(erase(project))
    monkeypatch.setattr(Tombstones, "apply", lambda *_: None)
    project.send(usage(participant_name=NAME))
    project.roll_up()
    sweep_again(project.service.store, now_ms())
    assert by_user(project) == {NAME: 1}
    sweep_again(project.service.store, now_ms() + HOUR)
    assert by_user(project) == {"Unknown user": 1}


def test_a_history_too_long_for_a_report_to_scan_can_still_be_erased(project, monkeypatch):
    project.send(usage(participant_name=NAME), usage())
    slow = "sleepEachRow(0.3) = 0 AND "
    events, *others = erasure._EVENTS
    events = dataclasses.replace(events, holds_name=slow + events.holds_name)
    monkeypatch.setattr(erasure, "_EVENTS", (events, *others))
    monkeypatch.setattr(erasure, "_sweep", lambda *_: None)
    monkeypatch.setitem(connection._READ_SETTINGS, "max_execution_time", 0.2)
    assert erasure.erase(project.service.store, project.id, NAME) == 1


def test_only_an_admin_erases(project):
    assert erase(project, token=project.token("usage", "billing", "ingest")).status_code == 403
    assert erase(project, "").status_code == 422
    assert ok(erase(project, token=project.token("admin"))) == {"events_changed": 0}
