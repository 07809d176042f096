import io
import json
import random
from datetime import datetime, timedelta
from decimal import Decimal

import openpyxl
import pytest

from meterline_reports.finance.exports import workbook
from meterline_reports.usage.catalog import REPORTS
from meterline_reports.usage.report import UsageReport
from meterline_store.connection import StoreError
from tests.finance.books import call, entry, paid, set_book
from tests.finance.files import export, read
from tests.service import T0, activity, bearer, ok, usage

FORMATS = ["csv", "parquet", "xlsx"]


@pytest.fixture(scope="module")
def busy(service):
    rng, project = random.Random(1), service.project()
    set_book(
        project,
        entry(input_tokens="0.123456789"),
        discounts=[{"provider": "openai", "percent": "12.5"}],
        surcharges=[{"percent": "3"}],
    )
    kinds = [
        {},
        {"provider": "acme", "model": "m"},
        {"provider": "acme", "model": "unknown"},
        {"provider": "anthropic", "model": "claude-haiku-5-5"},
        {"cost": "123456.000000000001"},
    ]
    events = [
        usage(
            T0 - timedelta(hours=rng.randrange(72)),
            agent_id=rng.choice(["a1", "a2", None]),
            participant_name=rng.choice(["ada", "Zoë, PhD", None]),
            annotations=rng.choice([{}, {"team": "sales"}]),
            usage={
                "input_tokens": rng.randrange(400_000),
                "runtime_seconds": rng.choice([0, 1.25]),
            },
            **rng.choice(kinds),
        )
        for _ in range(150)
    ]
    project.send(*events, activity(agent_id="a1"), activity(room="r", participant_name="ada"))
    return project


@pytest.mark.parametrize("report", REPORTS)
def test_a_csv_file_holds_the_apis_rows(busy, report):
    asked = {"report": report, "interval": "day", "tz": "Asia/Kathmandu"}
    rows, expected = export(busy, "csv", **asked), ok(busy.get("/usage", **asked))["usage"]
    assert expected
    for row, shown in zip(rows, expected, strict=True):
        assert json.loads(row.pop("usage", "{}")) == shown.pop("usage", {})
        assert row == {name: None if v is None else str(v) for name, v in shown.items()}


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("group_by", ["user,annotation:team", "model,usage_type"])
def test_sums_equal_the_apis(busy, file_format, group_by):
    rows = export(busy, file_format, report="cost", group_by=group_by)
    totals = busy.report("cost")["totals"]
    for name in ("cost", "list_cost"):
        total = sum(Decimal(row[name] or 0) for row in rows)
        tolerance = Decimal("1e-8") if file_format == "xlsx" else 0
        assert abs(total - Decimal(totals[name])) <= tolerance


def test_parquet_has_decimals_and_instants(busy):
    row = export(busy, "parquet", report="cost", group_by="usage_type", interval="hour")[0]
    shown = busy.report("cost", group_by="usage_type", interval="hour")["usage"][0]
    assert (row["cost"], row["quantity"]) == (Decimal(shown["cost"]), Decimal(shown["quantity"]))
    assert row["period_start"] == datetime.fromisoformat(shown["period_start"])


def test_a_workbook_is_formatted_has_exact_totals_and_overflows_to_more_sheets(busy, monkeypatch):
    monkeypatch.setattr(workbook, "ROWS_A_SHEET", 2)
    answer = busy.get("/usage", report="cost", group_by="agent", format="xlsx")
    book = openpyxl.load_workbook(io.BytesIO(answer.content))
    assert book.sheetnames == ["Rows", "Rows 2", "About"]
    assert (book["Rows"].freeze_panes, book["Rows"]["C2"].number_format[0]) == ("A2", "$")
    assert len(read(answer, "xlsx")) == 3
    about = dict(book["About"].values)
    assert about["Exact total of cost, USD"] == busy.report("cost")["totals"]["cost"]


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_name_stays_text(project, file_format):
    formulas = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "{=1+1}"]
    names = [*formulas, 'a "b",\nc', "007", "<r>&</r>", "http://127.0.0.1/"]
    project.send(*(paid(str(20 - n), participant_name=name) for n, name in enumerate(names)))
    rows = export(project, file_format, report="cost", group_by="user")
    guarded = formulas[:-1] if file_format == "csv" else []
    assert [row["participant_name"] for row in rows] == ["'" * (n in guarded) + n for n in names]
    if file_format == "xlsx":
        answer = project.get("/usage", report="cost", group_by="user", format="xlsx")
        cells = openpyxl.load_workbook(io.BytesIO(answer.content))["Rows"]["A"]
        assert {cell.data_type for cell in cells} == {"s"}


@pytest.mark.parametrize("file_format", FORMATS)
def test_unpriced_usage_has_no_cost_and_free_usage_costs_zero(project, file_format):
    set_book(project, entry(input_tokens="0"))
    project.send(call(), call(model="unknown"))
    free, unknown = export(project, file_format, report="cost", group_by="model")
    assert (Decimal(free["cost"]), unknown["cost"], unknown["list_cost"]) == (0, None, None)


@pytest.mark.parametrize("file_format", [*FORMATS, "focus"])
def test_no_usage_is_a_file_with_no_rows(project, file_format):
    assert export(project, file_format, report="cost_by_agent", interval="day") == []


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_export_that_fails_midway_is_an_error(busy, monkeypatch, file_format):
    whole = UsageReport.blocks

    def broken(report):
        yield from whole(report)
        raise StoreError("gone")

    monkeypatch.setattr(UsageReport, "blocks", broken)
    assert busy.get("/usage", format=file_format).status_code == 503


def test_a_file_is_not_paged(busy):
    assert "limit" in busy.get("/usage", format="csv", limit=1).json()["detail"]


def test_focus_adds_up_and_each_row_multiplies_out(busy):
    answer = busy.get("/usage", format="focus", group_by="annotation:team", tz="Europe/Berlin")
    rows, totals = read(answer, "csv"), busy.report("cost")["totals"]
    assert sum(Decimal(row["BilledCost"]) for row in rows) == Decimal(totals["cost"])
    assert sum(Decimal(row["ListCost"]) for row in rows) == Decimal(totals["list_cost"])
    for row in rows:
        for kind in ("List", "Contracted"):
            product = Decimal(row[f"{kind}UnitPrice"]) * Decimal(row["PricingQuantity"])
            assert abs(product - Decimal(row[f"{kind}Cost"])) < Decimal("1e-11")
        assert row["BillingPeriodStart"] <= row["ChargePeriodStart"] < row["ChargePeriodEnd"]
        assert row["ChargePeriodEnd"] <= row["BillingPeriodEnd"]
    assert {row["Tags"] for row in rows} == {None, '{"team":"sales"}'}
    assert {row["x_RateSource"] for row in rows} == {"list", "book", "stated"}
    assert "unknown" not in {row["x_Model"] for row in rows}
    assert answer.headers["Meterline-Unpriced-Calls"] == str(totals["unpriced_calls"])


@pytest.mark.parametrize("asked", [{"report": "active_agents"}, {"interval": "week"}])
def test_focus_refuses_what_it_cannot_say(busy, asked):
    assert busy.get("/usage", format="focus", **asked).status_code == 400


def test_the_admin_sees_all_projects_as_a_provider_would_invoice_them(service):
    day = T0.replace(year=2021, month=3, day=1, hour=23)
    first, second = service.project(), service.project()
    set_book(first, surcharges=[{"percent": "10"}])
    first.send(paid("1", day, provider="invoiced"))
    second.send(paid("2", day, provider="invoiced"))
    asked = {"start": "2021-03-01", "end": "2021-04-01", "tz": "Europe/Berlin", "format": "csv"}
    rows = read(service.http.get("/accounts/usage", params=asked), "csv")
    [row] = [row for row in rows if row["provider"] == "invoiced"]
    assert row["period_start"] == "2021-03-02T00:00:00+01:00"
    assert [row[n] for n in ("provider_cost", "surcharge", "cost", "calls")] == [
        "3",
        "0.1",
        "3.1",
        "2",
    ]
    theirs = bearer(first.token("admin"))
    assert service.http.get("/accounts/usage", headers=theirs).status_code == 403
