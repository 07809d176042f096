"""The columns of a FOCUS file, and how a rate card fills them in."""

import hashlib
from dataclasses import dataclass
from decimal import Decimal

import orjson

from meterline_pricing.cards import Rate, RateCard, find_rate
from meterline_pricing.money import plain
from meterline_pricing.usage_types import MONEY_ONLY, STATED, SURCHARGE, is_tokens
from meterline_store.connection import Row

COLUMNS = """
    BilledCost BillingAccountId BillingAccountName BillingCurrency BillingPeriodEnd
    BillingPeriodStart ChargeCategory ChargeClass ChargeDescription ChargeFrequency ChargePeriodEnd
    ChargePeriodStart CommitmentDiscountStatus ConsumedQuantity ConsumedUnit ContractedCost
    ContractedUnitPrice EffectiveCost InvoiceId InvoiceIssuerName ListCost ListUnitPrice
    PricingCurrency PricingCurrencyContractedUnitPrice PricingCurrencyEffectiveCost
    PricingCurrencyListUnitPrice PricingQuantity PricingUnit ProviderName PublisherName ResourceId
    ResourceName ResourceType ServiceCategory ServiceName ServiceSubcategory SkuId SkuMeter
    SkuPriceDetails SkuPriceId Tags x_Model x_UsageType x_RateSource
""".split()  # noqa: SIM905

CONSTANTS: Row = {
    "BillingCurrency": "USD",
    "PricingCurrency": "USD",
    "ChargeCategory": "Usage",
    "ChargeClass": None,
    "ChargeFrequency": "Usage-Based",
    "CommitmentDiscountStatus": None,
    # These are Meterline's figures, which no provider has invoiced.
    "InvoiceId": None,
    "ServiceCategory": "AI and Machine Learning",
    "ServiceSubcategory": "Generative AI",
}


@dataclass(frozen=True)
class Sku:
    """One line of one rate card."""

    columns: Row
    counts_calls: bool
    """Whether the line is only money, so that its quantity is its calls."""
    per: int
    unit_prices: tuple[str, str] | None
    """Contracted and list. A stated cost or a surcharge has none, and is one lump sum."""

    def amounts(self, used: Decimal, cost: str, list_cost: str) -> Row:
        contracted, listed = self.unit_prices or (cost, list_cost)
        return {
            "BilledCost": cost,
            "EffectiveCost": cost,
            "ContractedCost": cost,
            "PricingCurrencyEffectiveCost": cost,
            "ListCost": list_cost,
            "PricingQuantity": plain(used / self.per) if self.unit_prices else "1",
            "ContractedUnitPrice": contracted,
            "PricingCurrencyContractedUnitPrice": contracted,
            "ListUnitPrice": listed,
            "PricingCurrencyListUnitPrice": listed,
        }


def describe_sku(provider: str, model: str, card: RateCard, usage_type: str) -> Sku | None:
    """None if the card has no price for it."""
    unit, per = _unit(usage_type)
    prices: tuple[str, str] | None = None
    if usage_type in (STATED, SURCHARGE):
        source = STATED if usage_type == STATED else "book"
    elif card.stated:
        source, prices = STATED, ("0", "0")
    elif rate := find_rate(card.rates, usage_type):
        list_rate = find_rate(card.list_rates, usage_type) or rate
        source, prices = rate.source, (_price(rate, per), _price(list_rate, per))
    else:
        return None
    details = {"x_ServiceTier": card.service_tier, "x_AbovePromptTokens": card.above_prompt_tokens}
    sku = f"{provider}/{model}/{usage_type}"
    price_id = hashlib.blake2b(orjson.dumps([details, prices]), digest_size=6).hexdigest()
    covered = ", paid for in the stated cost" if card.stated and prices else ""
    columns = {
        "ChargeDescription": f"{usage_type} of {model}{covered}",
        "ConsumedUnit": unit,
        "PricingUnit": (f"{per} {unit}" if per > 1 else unit) if prices else "Units",
        "ProviderName": provider,
        "PublisherName": provider,
        "InvoiceIssuerName": provider,
        "ServiceName": provider,
        "SkuId": sku,
        "SkuMeter": usage_type,
        "SkuPriceId": f"{sku}/{price_id}",
        "SkuPriceDetails": orjson.dumps(details).decode(),
        "x_Model": model,
        "x_UsageType": usage_type,
        "x_RateSource": source,
    }
    return Sku(columns, usage_type in MONEY_ONLY, per, prices)


def _unit(usage_type: str) -> tuple[str, int]:
    """The unit, and how many of it have one price."""
    if is_tokens(usage_type):
        return "Tokens", 10**6
    if usage_type in MONEY_ONLY:
        return "Requests", 1
    return "Seconds" if usage_type.endswith("_seconds") else "Units", 1


def _price(rate: Rate, per: int) -> str:
    return plain(rate.amount * per / rate.per)
