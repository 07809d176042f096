"""Providers' published prices, from the genai-prices data."""

import functools
import json
from collections.abc import Sequence
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.data_units import unit_data
from genai_prices.types import (
    ModelInfo,
    ModelPrice,
    Provider,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
    _providers_from_raw,
)

from meterline_pricing.cards import MAX_RATE, Rate, Rates
from meterline_pricing.tiers import STANDARD
from meterline_pricing.usage_types import REQUEST_FEE, is_tokens

_OUR_NAMES = {"output_reasoning_tokens": "reasoning_tokens", "requests": REQUEST_FEE}
_UNITS: dict[str, tuple[str, int]] = {
    unit.get("price_key", key): (_OUR_NAMES.get(key, key), unit["per"])
    for key, unit in unit_data.items()
}

# Published prices that genai-prices does not model.
_SUPPLEMENTS: dict[str, Rates] = {
    "anthropic": {"runtime_seconds": Rate(amount=Decimal("0.08"), per=3600, source="list")},
    "openai-decisions": {"output_tokens": Rate(amount=Decimal(0), per=10**6, source="list")},
}
_ANTHROPIC_US_ONLY = Decimal("1.1")
_MIN_RATE = Decimal("1e-12")


class ListedModel:
    """One model's list prices over time."""

    def __init__(self, provider: str, info: ModelInfo | None, *, has_tiers: bool) -> None:
        self._provider = provider
        self._info = info
        self._variants = (info.price_variants or []) if info and has_tiers else []
        dated = info.prices if info and isinstance(info.prices, list) else []
        constraints = [each.constraint for each in dated] + [v.constraint for v in self._variants]
        self.changes = [
            datetime.combine(constraint.start_date, time(), UTC)
            for constraint in constraints
            if isinstance(constraint, StartDateConstraint)
        ]
        self.daily_changes = [
            moment
            for constraint in constraints
            if isinstance(constraint, TimeOfDateConstraint)
            for moment in (constraint.start_time, constraint.end_time)
        ]

    def thresholds(self, at: datetime, tier: str) -> set[int]:
        """The prompt sizes above which a rate changes."""
        prices = self._prices(at, tier).values()
        return {step.start for p in prices if isinstance(p, TieredPrices) for step in p.tiers}

    def rates(self, at: datetime, tier: str, geo: str, prompt_tokens: int) -> Rates:
        """The rates for one call. A tier with no published price has none."""
        rates = dict(_SUPPLEMENTS.get(self._provider, {}))
        for key, price in self._prices(at, tier).items():
            usage_type, per = _UNITS[key]
            if isinstance(price, TieredPrices):
                passed = [step.price for step in price.tiers if prompt_tokens > step.start]
                price = passed[-1] if passed else price.base
            if self._provider == "anthropic" and geo == "us" and is_tokens(usage_type):
                price *= _ANTHROPIC_US_ONLY
            rates[usage_type] = Rate(amount=price, per=per, source="list")
        return rates

    def _prices(self, at: datetime, tier: str) -> dict[str, Decimal | TieredPrices]:
        context = {} if tier == STANDARD else self._context(at, tier)
        if self._info is None or context is None or self._info.prices == []:
            return {}
        return _known(self._info.get_prices(at, context))

    def _context(self, at: datetime, tier: str) -> dict[str, str] | None:
        """How the data spells this tier: `batch` is a kind of processing, `fast` may be a speed."""
        for variant in self._variants:
            in_force = variant.constraint is None or variant.constraint.active(at)
            if in_force and list(variant.when.values()) == [tier]:
                return variant.when
        return None


class ListPrices:
    def __init__(self, providers: Sequence[Provider]) -> None:
        self._providers = {provider.id: provider for provider in providers}

    def models(self) -> list[tuple[str, str]]:
        return [(name, model.id) for name, each in self._providers.items() for model in each.models]

    def find(self, provider: str, model: str, api: str) -> ListedModel:
        """A model's prices, which are empty if it is not listed.

        An API with prices of its own, such as OpenAI's Decisions, is listed as a provider.
        """
        listed = self._providers.get(f"{provider}-{api}") or self._providers.get(provider)
        if listed is None:
            return ListedModel(provider, None, has_tiers=False)
        info = listed.find_model(model, all_providers=list(self._providers.values()))
        # A model borrowed from another provider's list does not bring that provider's tiers.
        return ListedModel(listed.id, info, has_tiers=any(info is own for own in listed.models))


@functools.cache
def bundled_list_prices() -> ListPrices:
    return ListPrices(get_snapshot().providers)


def parse_list_prices(text: str | bytes) -> ListPrices:
    """Reads the JSON that genai-prices publishes. Raises ValueError if it is anything else.

    A provider that it leaves out keeps the prices that came with the package.
    """
    match json.loads(text, parse_float=Decimal):
        case {"providers": [dict(), *_] as found} | ([dict(), *_] as found):
            try:
                # Extractors may name units that are newer than the installed package; none is used.
                providers = _providers_from_raw([{**p, "extractors": None} for p in found])
            except (TypeError, AttributeError, ArithmeticError) as error:
                raise ValueError(f"a provider is malformed ({error})") from None
            for provider in providers:
                for model in provider.models:
                    _check_model(f"{provider.id}/{model.id}", model)
            return ListPrices([*get_snapshot().providers, *providers])
    raise ValueError("expected an object with a list of providers")


def _check_model(name: str, model: ModelInfo) -> None:
    dated = model.prices if isinstance(model.prices, list) else []
    tables = [each.prices for each in (*dated, *(model.price_variants or ()))]
    for table in tables if isinstance(model.prices, list) else [model.prices, *tables]:
        for key, price in _known(table).items():
            tiered = isinstance(price, TieredPrices)
            amounts = [price.base, *(step.price for step in price.tiers)] if tiered else [price]
            if not all(isinstance(a, Decimal | int) and _in_range(a) for a in amounts):
                raise ValueError(f"{name}: {key} must be 0, or from {_MIN_RATE} to {MAX_RATE:,}")


def _in_range(amount: Decimal | int) -> bool:
    return amount == 0 or _MIN_RATE <= amount <= MAX_RATE


def _known(prices: ModelPrice) -> dict[str, Any]:
    return {key: p for key, p in vars(prices).items() if p is not None and key in _UNITS}
