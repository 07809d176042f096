"""Usage that has no price, and what the price book needs for it."""

from collections import Counter
from typing import Any, NamedTuple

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


class _Kind(NamedTuple):
    provider: str
    model: str
    service_tier: str
    usage_type: str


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
    calls: Counter[_Kind] = Counter()
    quantities: Counter[_Kind] = Counter()
    for row, card in selection.with_cards(rows):
        kind = _Kind(row["provider"], row["model"], card.service_tier, row["usage_type"])
        calls[kind] += row["unpriced"]
        quantities[kind] += row["used"]
    lines = [
        UnpricedLine(**kind._asdict(), calls=calls[kind], quantity=show_quantity(quantities[kind]))
        for kind in sorted(calls, key=lambda kind: (-calls[kind], kind))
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
