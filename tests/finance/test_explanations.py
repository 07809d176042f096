"""Unpriced usage, savings, and the calls behind a row."""

import json
from datetime import timedelta
from decimal import Decimal

from tests.finance.books import M, call, entry, paid, set_book
from tests.service import T0, ok, usage


def test_unpriced_usage_is_listed_with_the_entries_that_would_price_it(project):
    set_book(project, entry(input_tokens="1"))
    project.send(
        call(usage={"input_tokens": 5, "output_tokens": 7, "renders": 1.5}),
        call(usage={"input_tokens": 5, "output_tokens": 3}),
        call(usage={"output_tokens": 1000}, cost="1"),
        call(tokens=9, service_tier="batch"),
    )
    for _ in range(2):
        answer = ok(project.get("/unpriced"))
        assert [tuple(line.values())[2:] for line in answer["unpriced"]] == [
            ("standard", "output_tokens", 2, 10),
            ("batch", "input_tokens", 1, 9),
            ("standard", "renders", 1, 1.5),
        ]
        project.roll_up()
    assert answer["prices"] == [
        M | {"per_million": {"output_tokens": None}, "per_unit": {"renders": None}},
        M | {"service_tier": "batch", "per_million": {"input_tokens": None}},
    ]


def test_caching_saves_on_reads_and_costs_on_writes(project):
    set_book(project, entry(input_tokens="2", cache_read_tokens="0.2", cache_write_tokens="2.5"))
    million = 10**6
    project.send(
        call(usage={"input_tokens": million, "cache_read_tokens": 2 * million}),
        call(usage={"cache_write_tokens": million}),
        call(usage={"cache_write_1h_tokens": million}, agent_id=None),
    )
    for _ in range(2):
        answer = ok(project.get("/savings"))
        assert [
            (row["agent_id"], row["cache_saved"], row["cache_hit_rate"])
            for row in answer["savings"]
        ] == [("a1", "3.1", 0.5), (None, "-2", 0)]
        totals = answer["totals"]
        assert (totals["cost"], totals["cache_saved"], totals["cache_hit_rate"]) == (
            "8.9",
            "1.1",
            0.4,
        )
        project.roll_up()


def test_a_blocked_answer_and_its_checks_stay_in_the_spend(project):
    checks = [{"guardrail.name": "no_pii", "guardrail.attempt": n} for n in "12"]
    project.send(paid("0.010"), *(paid("0.001", annotations=each) for each in checks))
    [row] = ok(project.get("/savings"))["savings"]
    assert (row["cost"], row["guardrail_cost"], row["guardrail_calls"]) == ("0.012", "0.002", 2)
    assert (row["guardrail_retry_cost"], row["guardrail_retry_calls"]) == ("0.001", 1)


def test_nothing_used_is_nothing_saved(project):
    answer = ok(project.get("/savings", usage_type="input_tokens"))
    assert (answer["savings"], answer["totals"]["cache_hit_rate"]) == ([], None)


def test_each_line_says_where_its_rate_came_from(project):
    set_book(
        project,
        {"provider": "openai", "model": "gpt-6.1-sol", "per_million": {"output_tokens": "8"}},
        discounts=[{"provider": "openai", "percent": "25"}],
        surcharges=[{"percent": "10"}],
    )
    project.send(
        usage(usage={"input_tokens": 300_000, "reasoning_tokens": 1000, "renders": 2}), paid("0.5")
    )
    long, stated = ok(project.get("/calls"))["calls"]
    assert (long["above_prompt_tokens"], long["discount_percent"]) == (272_000, "25")
    assert (long["cost"], long["list_cost"], long["unpriced"]) == ("0.9988", "1.215", True)
    assert [tuple(line.values()) for line in long["lines"] + stated["lines"]] == [
        ("input_tokens", 300_000, "3", 10**6, "list", "0.9", "1.2"),
        ("reasoning_tokens", 1000, "8", 10**6, "book", "0.008", "0.015"),
        ("renders", 2, None, None, "unpriced", None, None),
        ("llm_proxy_surcharge", None, None, None, "book", "0.0908", "0"),
        ("input_tokens", 1000, None, None, "stated", "0", "0"),
        ("stated", None, None, None, "stated", "0.5", "0.5"),
        ("llm_proxy_surcharge", None, None, None, "book", "0.05", "0"),
    ]


def test_the_pages_of_a_rows_calls_add_up_to_the_row(project):
    events = [
        usage(
            T0 + timedelta(minutes=n // 2),
            usage={"input_tokens": 100 * (n % 3 + 1)},
            annotations={"team": "sales"} if n % 2 else {},
        )
        for n in range(14)
    ]
    project.send(*events)
    project.send(*events)
    for row in project.report("cost", group_by="annotation:team")["usage"]:
        team = row["annotation:team"]
        which = (
            {"annotations": json.dumps({"team": team})} if team else {"without": "annotation:team"}
        )
        pages = [ok(project.get("/calls", limit=3, offset=n, **which)) for n in (0, 3, 6)]
        calls = [each for page in pages for each in page["calls"]]
        assert [page["has_more"] for page in pages] == [True, True, False]
        assert len({each["event_id"] for each in calls}) == row["calls"]
        assert sum(Decimal(each["cost"]) for each in calls) == Decimal(row["cost"])


def test_calls_can_be_chosen_by_a_line_and_ordered_by_time(project):
    project.send(paid("2", event_id="old"), paid("1", T0 + timedelta(1), event_id="new"), usage())
    calls = ok(project.get("/calls", usage_type="stated", order="time"))["calls"]
    assert [each["event_id"] for each in calls] == ["new", "old"]
