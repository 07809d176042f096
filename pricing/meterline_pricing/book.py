"""A project's price book: dated rates, discounts and surcharges over the list prices."""

import re
from collections.abc import Hashable, Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Self, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    field_validator,
    model_validator,
)

from meterline.events import Id, Model, UsageType
from meterline.vocabulary import canonical_model, canonical_provider
from meterline_pricing.cards import MAX_RATE, Rate, Rates
from meterline_pricing.money import plain
from meterline_pricing.tiers import STANDARD, canonical_tier
from meterline_pricing.usage_types import MONEY_ONLY

MAX_ENTRIES = 10_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SNAPSHOT_DATE = re.compile(r"[-@]20\d\d-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])$")


def _tidy(number: Decimal) -> Decimal:
    """Drops the zeros, and the sign of a zero, that a limit on decimal places lets through."""
    return abs(number).normalize()


def _filled_in(rate: object) -> object:
    """The entries that are suggested for unpriced usage have null where each rate goes."""
    if rate is None:
        raise ValueError("give a rate, or leave this usage type out")
    return rate


Provider = Annotated[Id, AfterValidator(canonical_provider)]
_PLAIN = PlainSerializer(plain, when_used="json")
Amount = Annotated[
    Decimal,
    Field(ge=0, le=MAX_RATE, decimal_places=12),
    BeforeValidator(_filled_in),
    AfterValidator(_tidy),
    _PLAIN,
]
Percent = Annotated[Decimal, Field(ge=0, decimal_places=6), AfterValidator(_tidy), _PLAIN]


class _Dated(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True)

    start: AwareDatetime = Field(
        default=EPOCH, alias="from", ge=EPOCH, lt=datetime(2200, 1, 1, tzinfo=UTC)
    )

    @field_validator("start", mode="before")
    @classmethod
    def _is_not_a_number(cls, start: object) -> object:
        """Pydantic would read 2027 or 20270101 as seconds since 1970."""
        if not re.match(r"\d{4}-", str(start)):
            raise ValueError("must be a time with an offset, such as 2027-01-01T00:00:00Z")
        return start


class Price(_Dated):
    """Rates for one model, until a later entry for the same model, tier and threshold."""

    provider: Provider
    model: Model
    service_tier: Annotated[Id, AfterValidator(canonical_tier)] = STANDARD
    above_prompt_tokens: int = Field(default=0, ge=0, le=10**11)
    per_million: dict[UsageType, Amount] = {}
    per_unit: dict[UsageType, Amount] = {}

    @model_validator(mode="after")
    def _has_one_rate_a_type(self) -> Self:
        if not self.rates:
            raise ValueError("give at least one rate in per_million or per_unit")
        if twice := self.per_million.keys() & self.per_unit.keys():
            raise ValueError(f"{min(twice)} is in both per_million and per_unit")
        if reserved := MONEY_ONLY & self.rates.keys():
            raise ValueError(f"{min(reserved)} is not a usage type")
        return self

    @cached_property
    def rates(self) -> Rates:
        return {
            usage_type: Rate(amount=amount, per=per, source="book")
            for per, amounts in ((10**6, self.per_million), (1, self.per_unit))
            for usage_type, amount in amounts.items()
        }

    @property
    def model_key(self) -> tuple[str, str]:
        return self.provider, canonical_model(self.provider, self.model).lower()


class Discount(_Dated):
    """A percentage off a provider's list prices. The book's own rates are already final."""

    provider: Provider
    percent: Annotated[Percent, Field(le=100)]


class Surcharge(_Dated):
    """A percentage added to each call's discounted cost, as a line of its own."""

    percent: Annotated[Percent, Field(le=1000)]


Entry = TypeVar("Entry", bound=_Dated)


def in_force(entries: Iterable[Entry], at: datetime) -> Entry | None:
    return max((e for e in entries if e.start <= at), key=lambda e: e.start, default=None)


class PriceBook(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    prices: list[Price] = Field(default=[], max_length=MAX_ENTRIES)
    discounts: list[Discount] = Field(default=[], max_length=MAX_ENTRIES)
    surcharges: list[Surcharge] = Field(default=[], max_length=MAX_ENTRIES)

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        _refuse_repeats(
            "prices",
            [(p.model_key, p.service_tier, p.above_prompt_tokens, p.start) for p in self.prices],
        )
        _refuse_repeats("discounts", [(d.provider, d.start) for d in self.discounts])
        _refuse_repeats("surcharges", [s.start for s in self.surcharges])
        return self

    def prices_for(self, provider: str, model: str) -> list[list[Price]]:
        """Entries for this very name, then for the name without a snapshot date. No looser."""
        names = dict.fromkeys([model.lower(), _SNAPSHOT_DATE.sub("", model.lower())])
        return [self._by_model.get((provider, name), []) for name in names]

    @cached_property
    def _by_model(self) -> dict[tuple[str, str], list[Price]]:
        index: dict[tuple[str, str], list[Price]] = {}
        for price in self.prices:
            index.setdefault(price.model_key, []).append(price)
        return index


def _refuse_repeats(field: str, keys: Sequence[Hashable]) -> None:
    first: dict[Hashable, int] = {}
    for index, key in enumerate(keys):
        if first.setdefault(key, index) != index:
            raise ValueError(
                f"{field}.{first[key]} and {field}.{index} set the same thing from the same time"
            )
