import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.finance.books import call, entry, paid, reprice, set_book
from tests.finance.files import export
from tests.service import ok

BERLIN = {"tz": "Europe/Berlin"}
OCTOBER, NOVEMBER = (datetime(2026, month, 15, tzinfo=UTC) for month in (10, 11))
SALES, OPS = ({"annotations": {"team": team}} for team in ("sales", "ops"))


def statement(project, month="2026-11", group_by="annotation:team", **params):
    return ok(project.get(f"/statements/{month}", group_by=group_by, **params))


def columns(answer, *names):
    return [tuple(line[name] for name in names) for line in answer["lines"]]


def close(project, month="2026-11", **body):
    return project.request("POST", "/closings", json={"month": month} | body)


def test_a_month_is_the_zones_with_unattributed_cost_and_the_month_before(project):
    project.send(
        paid("1", datetime(2026, 10, 31, 22, 59, tzinfo=UTC), **SALES),
        paid("2", datetime(2026, 10, 31, 23, tzinfo=UTC), **SALES),
        paid("4", OCTOBER, **OPS),
        paid("8", NOVEMBER),
        paid("16", datetime(2026, 11, 30, 23, tzinfo=UTC), **SALES),
    )
    for _ in range(2):
        answer = statement(project, **BERLIN)
        assert columns(answer, "annotation:team", "unattributed", "cost", "previous_cost") == [
            ("sales", False, "2", "1"),
            ("ops", False, "0", "4"),
            (None, True, "8", "0"),
        ]
        assert (answer["totals"]["cost"], answer["totals"]["previous_cost"]) == ("10", "5")
        project.roll_up()


def test_after_closing_late_events_and_reprices_are_adjustments_in_any_grouping(project):
    set_book(project, entry(input_tokens="3"))
    project.send(call(NOVEMBER, participant_name="ada", **SALES), paid("1", OCTOBER, **SALES))
    assert ok(close(project, **BERLIN))["closed_by"] == "admin"

    project.send(paid("0.5", NOVEMBER, **OPS), paid("7", OCTOBER, **SALES))
    set_book(project, entry(input_tokens="2"))
    reprice(project)
    figures = ("cost", "previous_cost", "adjustment", "current_cost")
    answer = statement(project)
    assert (answer["tz"], answer["closing"]["month"]) == ("Europe/Berlin", "2026-11")
    assert columns(answer, "annotation:team", *figures) == [
        ("sales", "3", "1", "-1", "2"),
        ("ops", "0", "0", "0.5", "0.5"),
    ]
    for group_by in ("user", "agent,provider,model", "room,charged_principal,service_account"):
        assert statement(project, group_by=group_by)["totals"] == answer["totals"]
    assert columns(statement(project, "2026-12"), "annotation:team", "previous_cost") == [
        ("sales", "3")
    ]
    for file_format in ("csv", "parquet", "xlsx"):
        rows = export(project, file_format, "/statements/2026-11", group_by="annotation:team")
        assert [Decimal(row["adjustment"]) for row in rows] == [-1, Decimal("0.5")]


def test_a_closed_month_is_frozen_in_every_zone(project):
    rng = random.Random(1)
    edges = [datetime(2026, month, 1, tzinfo=UTC) for month in (10, 11, 12)]
    times = [rng.choice(edges) + timedelta(minutes=rng.randrange(-900, 900)) for _ in range(200)]
    project.send(*(paid(str(n), at) for n, at in enumerate(times)))
    project.roll_up()
    zones = ["UTC", "Pacific/Kiritimati", "Asia/Kathmandu", "America/St_Johns", "Etc/GMT+12"]
    sent = {tz: statement(project, tz=tz)["totals"] for tz in zones}
    ok(close(project, "2026-10"))
    ok(close(project))
    project.send(paid("1", OCTOBER), paid("1", NOVEMBER))
    for tz in zones:
        totals = statement(project, tz=tz)["totals"]
        assert totals.items() >= (sent[tz] | {"adjustment": "1"}).items()


def test_a_month_closes_once_and_only_after_it_ends(project):
    project.send(paid("1", NOVEMBER))
    with ThreadPoolExecutor(3) as pool:
        assert {each.status_code for each in pool.map(close, [project] * 3)} <= {200, 409}
    assert statement(project)["totals"]["cost"] == "1"
    assert len(ok(project.get("/closings"))["closings"]) == 1
    assert "closed already" in close(project).json()["detail"]
    assert "has not ended" in close(project, f"{datetime.now(UTC):%Y-%m}").json()["detail"]


def test_a_name_can_be_taken_out_of_a_closed_month(project):
    project.send(paid("1", NOVEMBER, participant_name="ada"), paid("2", NOVEMBER))
    ok(close(project))
    project.service.store.execute(
        "ALTER TABLE statement_lines UPDATE participant_name = ''"
        " WHERE project_id = {project:String} AND participant_name = 'ada'",
        {"project": project.id},
    )
    assert ("Unknown user", "3") in columns(
        statement(project, group_by="user"), "participant_name", "cost"
    )


def test_an_unpriced_line_is_exported_with_no_cost(project):
    project.send(call(NOVEMBER), call(OCTOBER))
    [row] = export(project, "csv", "/statements/2026-11")
    assert (row["cost"], row["previous_cost"], row["unpriced_calls"]) == (None, None, "1")


@pytest.mark.parametrize(
    ("month", "params", "named"),
    [
        ("2026-13", {}, "month"),
        ("december", {}, "month"),
        ("2026-11", {"tz": "Berlin"}, "tz"),
        ("2026-11", {"group_by": "session"}, "session"),
        ("2026-11", {"group_by": "usage_type"}, "usage_type"),
        ("2026-11", {"agent": "a1"}, "agent"),
    ],
)
def test_a_bad_request_is_refused_by_field(project, month, params, named):
    answer = project.get(f"/statements/{month}", **params)
    assert answer.status_code in (400, 422)
    assert named in answer.json()["detail"]
