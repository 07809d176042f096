import json

import pytest

from tests.finance.books import M, call, entry, published, reprice, set_book
from tests.service import bearer, ok, usage


def test_the_book_keeps_its_versions_and_their_authors(project):
    assert ok(project.get("/prices"))["prices"] == []
    first = set_book(project, entry(input_tokens="0.00000010"))
    assert first["prices"][0]["per_million"] == {"input_tokens": "0.0000001"}

    edited = ok(project.get("/prices")) | {"surcharges": [{"percent": 10}]}
    token = project.token("pricing", name="Grace")
    second = ok(project.request("PUT", "/prices", token, json=edited))
    assert ok(project.get("/prices")) == second
    assert ok(project.get("/prices", version=first["version"])) == first
    history = ok(project.get("/prices/history"))["history"]
    assert [change["changed_by"] for change in history] == ["Grace", "admin"]
    assert project.get("/prices", version=1).status_code == 404

    project.send(call())
    rows = project.report("cost", group_by="usage_type")["usage"]
    assert [(row["usage_type"], row["cost"]) for row in rows] == [
        ("input_tokens", "0.0000001"),
        ("llm_proxy_surcharge", "0.00000001"),
    ]


@pytest.mark.parametrize(
    ("price", "named"),
    [
        (entry(input_tokens="-1"), "prices.1.per_million.input_tokens"),
        (entry(input_tokens="NaN"), "prices.1.per_million.input_tokens"),
        (entry(input_tokens=None), "prices.1.per_million.input_tokens"),
        (entry(input_tokens="1") | {"from": "2027"}, "prices.1.from"),
        (entry(input_tokens="1") | {"from": "2027-01-01T00:00:00"}, "prices.1.from"),
        (M | {"per_thousand": {"input_tokens": "1"}}, "prices.1.per_thousand"),
        (entry(output_tokens="1"), "prices.0 and prices.1"),
    ],
)
def test_a_bad_book_is_refused_by_field_and_changes_nothing(project, price, named):
    answer = project.request("PUT", "/prices", json={"prices": [entry(input_tokens="1"), price]})
    assert answer.status_code == 422
    assert named in answer.json()["detail"]
    assert ok(project.get("/prices"))["version"] is None


def test_list_prices_can_be_refreshed_and_a_bad_list_changes_nothing(own_service):
    project = own_service.project()

    def load(body, **options):
        return own_service.http.put("/accounts/list-prices", content=json.dumps(body), **options)

    project.send(call())
    good = {"providers": published({"input_mtok": 1.5})}
    assert load(good, headers=bearer(project.token("admin"))).status_code == 403
    assert load(good).status_code == 204
    bad_prices = [{"input_mtok": -1}, {"input_mtok": "x"}, {"input_mtok": {"base": 1}}, 7, [7]]
    bad_pattern = published({})
    bad_pattern[0]["models"][0]["match"] = {"regex": "("}
    for bad in ["text", [], [{"id": "acme"}], bad_pattern, *map(published, bad_prices)]:
        assert load(bad).status_code == 422
    project.send(call(), usage())
    assert reprice(project) == {"calls_changed": 1, "cost_before": "1.502", "cost_after": "3.002"}


READS = [
    *("/prices", "/prices/history", "/unpriced", "/calls", "/savings", "/budgets", "/closings"),
    *("/statements/2026-11", "/usage?format=focus", "/usage?report=cost&format=csv"),
]
WRITES = [
    ("PUT", "/prices", {}),
    ("POST", "/reprice", {"start": "2026-01-01"}),
    ("POST", "/budgets", {"name": "b", "amount": "1"}),
    ("POST", "/closings", {"month": "2026-11"}),
]


def test_billing_reads_money_and_pricing_changes_it(project):
    billing, pricing = project.token("billing"), project.token("pricing", "usage")
    for path in READS:
        assert [project.request("GET", path, t).status_code for t in (pricing, billing)] == [
            403,
            200,
        ]
    for method, path, body in WRITES:
        answers = [project.request(method, path, t, json=body) for t in (billing, pricing)]
        assert [answer.status_code for answer in answers] == [403, 200]
