from datetime import UTC, datetime, timedelta
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from meterline_pricing.book import PriceBook
from meterline_pricing.list_prices import bundled_list_prices
from meterline_pricing.money import dollars, picodollars
from meterline_pricing.pricer import Pricer

NOW = datetime(2027, 1, 2, 10, tzinfo=UTC)


def charge(provider, model, usage, *, book=None, at=NOW, tier=None, api=None, geo=None, cost=None):
    pricer = Pricer(bundled_list_prices(), PriceBook.model_validate(book or {}))
    schedule = pricer.schedule(provider, model, tier, api, geo)
    return schedule.tariff(round(at.timestamp() * 1000), usage).charge(usage, cost)


def lines(*call, **options):
    return {line: dollars(cost) for line, cost in charge(*call, **options)[0].items()}


def total(*call, **options):
    return dollars(sum(charge(*call, **options)[0].values()))


def price(model="m", provider="acme", **fields):
    rates = {name: fields.pop(name) for name in list(fields) if name.endswith("_tokens")}
    above = rates.pop("above_prompt_tokens", 0)
    entry = {"provider": provider, "model": model, "per_million": rates}
    return entry | {"above_prompt_tokens": above} | fields


def test_cached_tokens_are_charged_once_at_their_own_rate():
    book = {"prices": [price(input_tokens="2", cache_read_tokens="0.2")]}
    usage = {"input_tokens": 86, "cache_read_tokens": 17817}
    assert total("acme", "m", usage, book=book) == "0.0037354"


def test_reasoning_takes_the_output_rate():
    usage = {"output_tokens": 200, "reasoning_tokens": 800}
    assert lines("openai", "gpt-6.1-sol", usage) == {
        "output_tokens": "0.002",
        "reasoning_tokens": "0.008",
    }


def test_a_long_prompt_moves_every_type_up():
    names = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
    short = price(**dict(zip(names, ("3", "0.3", "3.75", "15"), strict=True)))
    long = price(
        above_prompt_tokens=200_000, **dict(zip(names, ("6", "0.6", "7.5", "22.5"), strict=True))
    )
    usage = dict(zip(names, (10_000, 190_000, 5_000, 1_000), strict=True))
    assert total("acme", "m", usage, book={"prices": [short, long]}) == "0.234"


def test_a_threshold_is_passed_only_by_the_prompt_and_only_strictly():
    assert total("openai", "gpt-6.1-sol", {"input_tokens": 272_000}) == "0.544"
    assert total("openai", "gpt-6.1-sol", {"input_tokens": 272_001}) == "1.088004"
    assert total("openai", "gpt-6.1-sol", {"output_tokens": 300_000}) == "3"


def test_one_hour_cache_writes_never_take_the_five_minute_rate():
    book = {"prices": [price(input_tokens="10", cache_write_tokens="12.5")]}
    assert total("acme", "m", {"cache_write_1h_tokens": 37_175}, book=book) == "0.7435"
    assert total("anthropic", "claude-sonnet-5-6", {"cache_write_1h_tokens": 10**6}) == "4"


def test_a_dated_snapshot_has_its_models_price_and_a_sibling_has_none():
    book = {"prices": [price(input_tokens="1")]}
    assert total("acme", "m-2026-07-09", {"input_tokens": 10**6}, book=book) == "1"
    assert lines("acme", "m-mini", {"input_tokens": 10**6}, book=book) == {}


def test_free_is_a_price_and_unknown_is_not():
    book = {"prices": [price(input_tokens="0")]}
    assert lines("acme", "m", {"input_tokens": 5, "gpu_hours": 1}, book=book) == {
        "input_tokens": "0"
    }
    assert "web_searches" not in lines("grok", "grok-4.7", {"web_searches": 1})


def test_a_call_has_the_price_of_its_own_time():
    usage, change = {"input_tokens": 300_000}, datetime(2026, 3, 13, tzinfo=UTC)
    before = change - timedelta(milliseconds=1)
    assert total("anthropic", "claude-opus-4-6", usage, at=before) == "3"
    assert total("anthropic", "claude-opus-4-6", usage, at=change) == "1.5"


@pytest.mark.parametrize(
    ("call", "options", "expected"),
    [
        (("openai", "gpt-6.1-sol"), {"tier": "default"}, {"input_tokens": "0.2"}),
        (("openai", "openai/gpt-6.1-sol"), {"tier": "flex"}, {"input_tokens": "0.1"}),
        (("openai", "gpt-6.1-sol"), {"tier": "priority"}, {"input_tokens": "0.4"}),
        (("openai", "gpt-6.1-sol"), {"tier": "ultrafast"}, {}),
        (("anthropic", "claude-sonnet-5-6"), {"tier": "batch"}, {"input_tokens": "0.1"}),
        (("anthropic", "claude-sonnet-5-6"), {"geo": "us"}, {"input_tokens": "0.22"}),
        (("x_ai", "grok-4.7"), {}, {"input_tokens": "0.2"}),
    ],
)
def test_the_tier_that_was_served_sets_the_price(call, options, expected):
    assert lines(*call, {"input_tokens": 100_000}, **options) == expected


def test_decisions_have_their_own_prices():
    usage = {"output_tokens": 1000}
    assert total("openai", "gpt-6-luna", usage) != "0"
    assert lines("openai", "gpt-6-luna", usage, api="decisions") == {"output_tokens": "0"}


def test_searches_and_fractional_runtime():
    usage = {"web_searches": 3, "runtime_seconds": 1.5}
    assert lines("anthropic", "claude-sonnet-5-6", usage) == {
        "web_searches": "0.03",
        "runtime_seconds": "0.000033333333",
    }


def test_a_discount_is_off_the_list_and_the_surcharge_is_on_the_result():
    book = {
        "prices": [price("gpt-6.1-sol", "openai", output_tokens="7")],
        "discounts": [{"provider": "openai", "percent": "25"}],
        "surcharges": [{"percent": "10"}],
    }
    usage = {"input_tokens": 100_000, "output_tokens": 100_000}
    assert lines("openai", "gpt-6.1-sol", usage, book=book) == {
        "input_tokens": "0.15",
        "output_tokens": "0.7",
        "llm_proxy_surcharge": "0.085",
    }
    assert dollars(sum(charge("openai", "gpt-6.1-sol", usage, book=book)[1].values())) == "1.2"


def test_a_stated_cost_is_neither_unpriced_nor_discounted():
    book = {"discounts": [{"provider": "xai", "percent": "50"}]}
    assert lines("grok", "unheard-of", {"input_tokens": 9}, cost="0.25", book=book) == {
        "input_tokens": "0",
        "stated": "0.25",
    }


def test_a_book_may_not_say_two_things():
    with pytest.raises(ValidationError, match=r"prices\.0 and prices\.1"):
        PriceBook.model_validate({"prices": [price(input_tokens="1"), price(input_tokens="2")]})


MODELS = [
    ("openai", "gpt-6.1-sol"),
    ("openai", "gpt-4o"),
    ("anthropic", "claude-haiku-5-5"),
    ("anthropic", "claude-opus-4-6"),
    ("google", "gemini-2.5-pro"),
    ("x-ai", "grok-4.7"),
    ("deepseek", "deepseek-chat"),
    ("azure", "gpt-4o"),
    ("perplexity", "sonar"),
]
SHARED_PRICER = Pricer(bundled_list_prices(), PriceBook())


@given(
    st.sampled_from(MODELS),
    st.lists(st.integers(0, 150_000), min_size=5, max_size=5),
    st.integers(0, 700 * 24 * 60),
)
def test_list_prices_agree_with_genai_prices(model, counts, minutes_ago):
    plain, read, written, output, reasoning = counts
    at = NOW - timedelta(minutes=minutes_ago)
    nested = genai_prices.Usage(
        input_tokens=plain + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=output + reasoning,
        output_reasoning_tokens=reasoning,
    )
    expected = genai_prices.calc_price(
        nested, model[1], provider_id=model[0], genai_request_timestamp=at
    )
    names = ("input", "cache_read", "cache_write", "output", "reasoning")
    usage = {f"{name}_tokens": count for name, count in zip(names, counts, strict=True)}
    schedule = SHARED_PRICER.schedule(*model, None, None, None)
    costs, _ = schedule.tariff(round(at.timestamp() * 1000), usage).charge(usage, None)
    assert Decimal(dollars(sum(costs.values()))) == expected.total_price


@given(st.integers(-(10**30), 10**30))
def test_money_survives_being_written_down(amount):
    assert picodollars(dollars(amount)) == amount
