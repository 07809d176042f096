"""Real responses, through the exporter and the pricer, against genai-prices' own reading.

PROVIDER_RESPONSES names a JSON Lines file of {"provider", "response"}, such as can be made from
the test data of pydantic/genai-prices (MIT licence, Pydantic Services Inc.).
"""

import json
import os
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from genai_prices import calc_price
from genai_prices.data_snapshot import get_snapshot

from meterline_pricing.book import PriceBook
from meterline_pricing.list_prices import bundled_list_prices
from meterline_pricing.money import picodollars
from meterline_pricing.pricer import Pricer
from tests.exporter.conftest import exporter, sent, sink  # noqa: F401

FILE = os.environ.get("PROVIDER_RESPONSES")
AT = datetime(2027, 1, 2, 12, tzinfo=UTC)

pytestmark = pytest.mark.skipif(not FILE, reason="PROVIDER_RESPONSES names no file of responses")


def ours(pricer, events):
    tokens = cost = 0
    for event in events:
        terms = ("provider", "model", "service_tier", "api", "inference_geo")
        usage = event["usage"]
        tariff = pricer.schedule(*map(event.get, terms)).tariff(int(AT.timestamp() * 1000), usage)
        costs, _ = tariff.charge(usage, event.get("cost"))
        assert usage.keys() <= costs.keys(), f"unpriced: {event}"
        tokens += sum(count for kind, count in usage.items() if kind.endswith("_tokens"))
        cost += sum(costs.values())
    return tokens, cost


def theirs(provider_id, response):
    [provider] = (each for each in get_snapshot().providers if each.id == provider_id)
    for extractor in provider.extractors:
        with suppress(ValueError):
            model, usage = provider.extract_usage(response, api_flavor=extractor.api_flavor)
            break
    else:
        raise AssertionError(f"genai-prices cannot read {response}")
    price = calc_price(usage, model, provider_id=provider_id, genai_request_timestamp=AT)
    return (usage.input_tokens or 0) + (usage.output_tokens or 0), picodollars(price.total_price)


def as_the_provider_bills(response):
    """Why genai-prices falls short of a response, and responses that it can read in its place."""
    if response.get("modelVersion", "").startswith("models/"):
        named = response | {"modelVersion": response["modelVersion"].removeprefix("models/")}
        return "Gemini gave the model's resource name", [named]
    # Anthropic leaves these out of the top-level counts, and bills them.
    extras = [
        {"model": entry.get("model") or response["model"], "usage": entry}
        for entry in response.get("usage", {}).get("iterations") or ()
        if entry["type"] in ("compaction", "advisor_message")
    ]
    reason = f"Anthropic bills each {extras[0]['usage']['type']}" if extras else "the same"
    return reason, [response, *extras]


def test_tokens_and_costs_agree_with_genai_prices(exporter, sent):  # noqa: F811
    records = [json.loads(line) for line in Path(FILE).read_text().splitlines()]
    for number, record in enumerate(records):
        exporter.session(session_id=number).turn().record_response(**record)
    events = defaultdict(list)
    for event in sent("usage"):
        events[int(event["session_id"])].append(event)

    pricer, reasons = Pricer(bundled_list_prices(), PriceBook()), Counter()
    for number, record in enumerate(records):
        reason, parts = as_the_provider_bills(record["response"])
        expected = zip(*(theirs(record["provider"], part) for part in parts), strict=True)
        assert ours(pricer, events[number]) == tuple(map(sum, expected)), f"line {number + 1}"
        reasons[record["provider"], reason] += 1

    assert len(events) == len(records) > 0
    print(dict(reasons))
