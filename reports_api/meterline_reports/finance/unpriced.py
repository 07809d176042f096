"""Usage that has no price, and what the price book needs for it."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field

from meterline_pricing.tiers import STANDARD
from meterline_pricing.usage_types import is_tokens
from meterline_reports.finance.selection import Selection
from meterline_reports.usage.figures import show_quantity
from meterline_reports.usage.filters import UsageFilters
from meterline_store.connection import Row, Store


class UnpricedLine(BaseModel):
    provider: str
    model: str
    service_tier: str
    usage_type: str
    calls: int
    quantity: int | float


class Unpriced(BaseModel):
    unpriced: list[UnpricedLine] = Field(description="Most calls first")
    prices: list[dict[str, Any]] = Field(
        description="Entries for the price book, with null where each missing rate goes"
    )


def unpriced_usage(store: Store, project: str, filters: UsageFilters) -> Unpriced:
    selection = Selection(store, project, filters)
    source = selection.lines(["provider", "model", "rate_card"], ["unpriced_calls", "quantity"])
    rows = store.rows(
        f"""
        SELECT provider, model, rate_card, usage_type,
            sum(unpriced_calls) AS unpriced, sum(quantity) AS used
        FROM {source.sql} AND unpriced_calls > 0
        GROUP BY provider, model, rate_card, usage_type
        """,
        source.parameters,
    )
    calls: Counter[tuple[str, str, str, str]] = Counter()
    quantities = calls.copy()
    for row, card in selection.with_cards(rows):
        key = row["provider"], row["model"], card.service_tier, row["usage_type"]
        calls[key] += row["unpriced"]
        quantities[key] += row["used"]
    lines = [
        UnpricedLine(
            provider=key[0],
            model=key[1],
            service_tier=key[2],
            usage_type=key[3],
            calls=calls[key],
            quantity=show_quantity(quantities[key]),
        )
        for key in sorted(calls, key=lambda key: (-calls[key], key))
    ]
    return Unpriced(unpriced=lines, prices=_entries(lines))


def _entries(lines: list[UnpricedLine]) -> list[Row]:
    entries: dict[tuple[str, str, str], Row] = {}
    for line in lines:
        entry = entries.setdefault(
            (line.provider, line.model, line.service_tier),
            {"provider": line.provider, "model": line.model},
        )
        if line.service_tier != STANDARD:
            entry["service_tier"] = line.service_tier
        unit = "per_million" if is_tokens(line.usage_type) else "per_unit"
        entry.setdefault(unit, {})[line.usage_type] = None
    return list(entries.values())
