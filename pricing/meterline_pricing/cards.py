"""A rate card: everything needed to charge one kind of call, and to explain the charge."""

import hashlib
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from meterline_pricing.money import PICO, divide, picodollars
from meterline_pricing.tiers import STANDARD
from meterline_pricing.usage_types import PART_OF, REQUEST_FEE, STATED, SURCHARGE

MAX_RATE = 10**6

Usage = Mapping[str, int | float]
Costs = dict[str, int]
"""Picodollars by line. A usage type that is absent has no price."""


class Rate(BaseModel, frozen=True):
    """`amount` dollars for every `per` units."""

    amount: Decimal
    per: int
    source: Literal["list", "book"]

    @property
    def of_one(self) -> Fraction:
        """Dollars for one unit."""
        return Fraction(self.amount) / self.per

    def times(self, factor: Decimal) -> "Rate":
        return Rate(amount=self.amount * factor, per=self.per, source=self.source)


Rates = dict[str, Rate]


def find_rate(rates: Rates, usage_type: str) -> Rate | None:
    """The type's own rate, or else that of what it is a part of."""
    for candidate in (usage_type, *PART_OF.get(usage_type, ())):
        if candidate in rates:
            return rates[candidate]
    if usage_type == "cache_write_1h_tokens" and "input_tokens" in rates:
        # Anthropic's rule, wherever its models are served.
        return rates["input_tokens"].times(Decimal(2))
    return None


class RateCard(BaseModel, frozen=True):
    """The rates in force for one model, time, service tier and size of prompt."""

    service_tier: str = STANDARD
    above_prompt_tokens: int = 0
    """The long-context threshold that the call passed, or 0."""
    rates: Rates
    """What is charged: the price book's rates, and list rates less the discount."""
    list_rates: Rates
    discount_percent: Decimal = Decimal(0)
    surcharge_percent: Decimal = Decimal(0)
    stated: bool = False
    """Whether the call's own `cost` was charged in place of these rates."""


class _Multipliers(dict[str, tuple[int, int] | None]):
    """Picodollars per unit as a ratio, worked out on first use of each usage type."""

    def __init__(self, rates: Rates) -> None:
        self._rates = rates

    def __missing__(self, usage_type: str) -> tuple[int, int] | None:
        rate = find_rate(self._rates, usage_type)
        if rate is None:
            return None
        ratio = self[usage_type] = (rate.of_one * PICO).as_integer_ratio()
        return ratio

    def costs(self, usage: Usage) -> Costs:
        costs = {}
        for usage_type, quantity in usage.items():
            if ratio := self[usage_type]:
                numerator, denominator = ratio
                if not isinstance(quantity, int):
                    exact = Fraction(repr(quantity))
                    quantity, denominator = exact.numerator, denominator * exact.denominator
                cost = quantity * numerator
                costs[usage_type] = cost if denominator == 1 else divide(cost, denominator)
            elif not quantity:
                costs[usage_type] = 0
        if REQUEST_FEE in self._rates and REQUEST_FEE not in usage:
            costs |= self.costs({REQUEST_FEE: 1})
        return costs


class Tariff:
    """A rate card made ready to charge calls quickly. Its id depends only on its content."""

    def __init__(self, card: RateCard) -> None:
        self.card = card
        self.json = card.model_dump_json()
        self.id = int.from_bytes(hashlib.blake2b(self.json.encode(), digest_size=8).digest())
        self._charged = _Multipliers(card.rates)
        self._listed = _Multipliers(card.list_rates) if card.list_rates != card.rates else None
        self._surcharge = Fraction(card.surcharge_percent) / 100 or None

    @cached_property
    def for_stated_cost(self) -> "Tariff":
        """Calls with a stated cost have a card apart, so that a card's calls were charged alike."""
        return Tariff(self.card.model_copy(update={"stated": True}))

    def charge(self, usage: Usage, stated: str | None) -> tuple[Costs, Costs | None]:
        """A call's costs, and its list costs for the lines where the list has another price.

        Each line is rounded once, here. A stated cost stands in for every usage type's.
        A reprice does the same arithmetic in SQL, and a property test holds the two together.
        """
        if stated is None:
            costs = self._charged.costs(usage)
            listed = None if self._listed is None else self._listed.costs(usage)
        else:
            costs, listed = {**dict.fromkeys(usage, 0), STATED: picodollars(stated)}, None
        if self._surcharge is not None and (subtotal := sum(costs.values())):
            share = self._surcharge
            costs[SURCHARGE] = divide(subtotal * share.numerator, share.denominator)
            listed = {**(listed or {}), SURCHARGE: 0}
        return costs, listed
