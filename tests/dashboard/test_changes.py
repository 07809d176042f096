"""What the forms change."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.dashboard.visitor import words
from tests.service import failure, ok, usage

PRICES = "/settings/prices"
BUDGET = {"name": "Team", "amount": "50", "period": "month", "zone": "UTC", "scope": "project"}


def set_price(visitor, rates, **more):
    form = {"provider": "acme", "model": "m", "usage_type": list(rates), "rate": [*rates.values()]}
    return visitor.post(PRICES, **form | more)


def test_an_issue_is_ignored_for_a_time_and_regresses_once_resolved(project, visit):
    project.send(failure())
    engineer = visit(project).sign_in(project.token("usage", "triage", name="ada"))
    issue = f"/failures/{project.failures()['issues'][0]['fingerprint']}"
    assert "Ignored By ada, until" in words(engineer.post(issue, state="ignored", hours=24))
    assert "KeyError" not in engineer.read("/failures")
    assert "KeyError" in engineer.read("/failures", state="ignored")
    engineer.post(issue, state="resolved")
    project.send(failure(datetime.now(UTC) + timedelta(seconds=1)))
    project.send(*(failure(operation=f"commoner_{n // 3}") for n in range(303)))
    assert "Regressed Failed again after ada resolved it" in engineer.read(issue)
    assert "Regressed" in engineer.read("/parts/issues")


def test_a_viewer_is_offered_no_change_and_can_make_none(busy, visit):
    viewer = visit(busy).sign_in(busy.token("usage", "billing"))
    issue = f"/failures/{busy.issue}"
    for path in (issue, PRICES, "/settings/budgets"):
        assert viewer.get(path).text.count('method="post"') == 1, "only signing out"
    for answer in (
        viewer.post(issue, state="resolved"),
        viewer.post("/settings/budgets", **BUDGET),
        viewer.post("/settings/budgets/remove", id="x"),
        set_price(viewer, {"input_tokens": "1"}),
        viewer.post(f"{PRICES}/remove", version=1, place=0),
        viewer.post(f"{PRICES}/reprice", step="apply"),
        viewer.post("/settings/tokens", name="n", scopes="admin"),
        viewer.post("/settings/tokens/revoke", id="x"),
    ):
        assert "this token lacks" in words(answer)


def test_a_budget_is_made_changed_and_removed(project, admin):
    project.send(usage(datetime.now(UTC), cost="60", annotations={"team": "sales"}))
    team = BUDGET | {"scope": "annotation:", "key": "team", "value": "sales"}
    assert "Over by $10.00" in words(admin.post("/settings/budgets", **team))
    raised = team | {"amount": "70", "thresholds": "50%, 90"}
    assert "another budget has this name" in words(admin.post("/settings/budgets", **raised))
    admin.post("/settings/budgets", **raised, id=ok(project.get("/budgets"))["budgets"][0]["id"])
    [budget] = ok(project.get("/budgets"))["budgets"]
    assert (budget["remaining"], budget["thresholds"]) == ("10", [50, 90])
    assert 'name="key" value="team"' in admin.get("/settings/budgets", edit=budget["id"]).text
    assert "no budgets yet" in words(admin.post("/settings/budgets/remove", id=budget["id"]))


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        ("/settings/budgets", BUDGET | {"amount": "1,5"}, "amount: "),
        ("/settings/budgets", BUDGET | {"scope": "agent"}, "value: "),
        ("/settings/tokens", {"name": "n"}, "choose at least one scope"),
        (PRICES, {"provider": "p", "model": "m", "usage_type": "t", "rate": "-1"}, "per_unit.t: "),
    ],
)
def test_a_bad_form_names_its_field(admin, path, form, cause):
    answer = admin.post(path, **form)
    assert answer.status_code in (400, 422)
    assert cause in words(answer)


def test_a_price_keeps_the_rates_and_entries_that_it_does_not_name(project, admin):
    discount = {"provider": "openai", "percent": "10"}
    project.request("PUT", "/prices", json={"discounts": [discount]})
    set_price(admin, {"input_tokens": "3", "output_tokens": "", "web_searches": "0.01"})
    set_price(admin, {"output_tokens": "9"})
    set_price(admin, {"input_tokens": "2"}, first_day="2026-06-01")
    book = ok(project.get("/prices"))
    assert [(p["from"][:10], p["per_million"], p["per_unit"]) for p in book["prices"]] == [
        ("1970-01-01", {"input_tokens": "3", "output_tokens": "9"}, {"web_searches": "0.01"}),
        ("2026-06-01", {"input_tokens": "2", "output_tokens": "9"}, {"web_searches": "0.01"}),
    ]
    assert discount.items() <= book["discounts"][0].items()


def test_a_price_is_not_removed_from_a_book_that_has_changed(project, admin):
    set_price(admin, {"input_tokens": "3"})
    seen = {"version": ok(project.get("/prices"))["version"], "place": 0}
    assert "list prices apply" in words(admin.post(f"{PRICES}/remove", **seen))
    set_price(admin, {"input_tokens": "4"})
    assert admin.post(f"{PRICES}/remove", **seen).status_code == 409
    assert len(ok(project.get("/prices"))["prices"]) == 1
