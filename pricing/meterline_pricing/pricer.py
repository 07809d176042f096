"""Finds the rate card for a call: at its own time, for its tier and the size of its prompt."""

import functools
from bisect import bisect_left, bisect_right
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain

from meterline.vocabulary import canonical_model, canonical_provider
from meterline_pricing.book import EPOCH, Price, PriceBook, in_force
from meterline_pricing.cards import RateCard, Tariff, Usage
from meterline_pricing.list_prices import ListPrices
from meterline_pricing.tiers import canonical_tier
from meterline_pricing.usage_types import PROMPT_TYPES

_MS = timedelta(milliseconds=1)
_DAY_MS = 86_400_000
_CACHED_SCHEDULES = 4096

Steps = tuple[list[int], list[Tariff]]
"""Long-context thresholds, and the tariff for a prompt that is above none, one, two… of them."""


class Schedule:
    """The cards of one model and service tier. Each is built once, when a call first needs it."""

    def __init__(
        self,
        list_prices: ListPrices,
        book: PriceBook,
        provider: str,
        model: str,
        tier: str | None,
        api: str | None,
        geo: str | None,
    ) -> None:
        self.provider = canonical_provider(provider)
        self.model = canonical_model(self.provider, model)
        self.tier = canonical_tier(tier)
        self._geo = (geo or "").lower()
        self._listed = list_prices.find(self.provider, self.model, api or "")
        self._prices = [
            [price for price in prices if price.service_tier == self.tier]
            for prices in book.prices_for(self.provider, self.model)
        ]
        self._discounts = [d for d in book.discounts if d.provider == self.provider]
        self._surcharges = book.surcharges

        dated = chain(*self._prices, self._discounts, self._surcharges)
        changes = self._listed.changes + [entry.start for entry in dated]
        self._changes = sorted({-((EPOCH - change) // _MS) for change in changes})
        self._daily_changes = sorted(
            (datetime.combine(EPOCH, moment) - EPOCH) // _MS % _DAY_MS
            for moment in self._listed.daily_changes
        )
        self._periods: dict[int | tuple[int, int], Steps] = {}

    def tariff(self, timestamp_ms: int, usage: Usage) -> Tariff:
        thresholds, tariffs = self.steps(timestamp_ms)
        if not thresholds or sum(usage.values()) <= thresholds[0]:
            return tariffs[0]
        prompt = sum(n for usage_type, n in usage.items() if usage_type in PROMPT_TYPES)
        return tariffs[bisect_left(thresholds, prompt)]

    def steps(self, timestamp_ms: int) -> Steps:
        period: int | tuple[int, int] = (index := bisect_right(self._changes, timestamp_ms))
        if self._daily_changes:
            period = index, bisect_right(self._daily_changes, timestamp_ms % _DAY_MS)
        steps = self._periods.get(period)
        if steps is None:
            steps = self._periods[period] = self._build(EPOCH + timestamp_ms * _MS)
        return steps

    def changes(self, start_ms: int, end_ms: int) -> list[int]:
        """The times strictly between these two from which other steps may apply."""
        days = range(start_ms - start_ms % _DAY_MS, end_ms, _DAY_MS)
        daily = (day + time for time in self._daily_changes for day in days)
        return sorted({at for at in chain(self._changes, daily) if start_ms < at < end_ms})

    def _build(self, at: datetime) -> Steps:
        own = next(filter(None, (_by_threshold(prices, at) for prices in self._prices)), [])
        steps = self._listed.thresholds(at, self.tier) | {p.above_prompt_tokens for p in own}
        thresholds = sorted(steps - {0})
        return thresholds, [Tariff(self._card(at, own, above)) for above in [0, *thresholds]]

    def _card(self, at: datetime, own: list[Price], above: int) -> RateCard:
        discount, surcharge = in_force(self._discounts, at), in_force(self._surcharges, at)
        discount_percent = discount.percent if discount else Decimal(0)
        list_rates = self._listed.rates(at, self.tier, self._geo, above + 1)
        share = 1 - discount_percent / 100
        rates = {usage_type: rate.times(share) for usage_type, rate in list_rates.items()}
        for price in own:
            if price.above_prompt_tokens <= above:
                rates |= price.rates
        return RateCard(
            service_tier=self.tier,
            above_prompt_tokens=above,
            rates=rates,
            list_rates=list_rates,
            discount_percent=discount_percent,
            surcharge_percent=surcharge.percent if surcharge else Decimal(0),
        )


def _by_threshold(prices: list[Price], at: datetime) -> list[Price]:
    """The entry in force for each long-context threshold, lowest first."""
    started = sorted((p for p in prices if p.start <= at), key=lambda p: p.start)
    latest = {price.above_prompt_tokens: price for price in started}
    return [latest[above] for above in sorted(latest)]


class Pricer:
    """One project's prices. `schedule(provider, model, tier, api, geo)` takes any spelling."""

    def __init__(self, list_prices: ListPrices, book: PriceBook) -> None:
        self.schedule = functools.lru_cache(_CACHED_SCHEDULES)(
            functools.partial(Schedule, list_prices, book)
        )
