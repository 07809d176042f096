"""The figures that a report's rows hold: how each is summed in SQL, and how it is shown."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from meterline_pricing.money import dollars
from meterline_pricing.usage_types import MONEY_ONLY


def show_quantity(quantity: Decimal | int) -> int | float:
    whole = int(quantity)
    return whole if whole == quantity else float(quantity)


def _by_type(lines: tuple[list[str], list[Decimal], list[int]]) -> dict[str, Decimal]:
    return {
        usage_type: quantity
        for usage_type, quantity in zip(lines[0], lines[1], strict=True)
        if usage_type not in MONEY_ONLY
    }


def _add_usage(rows: Iterable[Any]) -> tuple[list[str], list[Any], list[int]]:
    total: Counter[str] = Counter()
    for lines in rows:
        total.update(_by_type(lines))
    types = sorted(total)
    return types, [total[usage_type] for usage_type in types], []


@dataclass(frozen=True)
class Figure:
    sql: str
    measures: tuple[str, ...]
    """The facts' measures that it reads."""
    show: Callable[[Any], Any] = int
    add: Callable[[Iterable[Any]], Any] = sum
    """Adds rows' values, as they come from SQL, into a total."""


def _sum(measure: str, show: Callable[[Any], Any] = int) -> Figure:
    return Figure(f"sum({measure})", (measure,), show)


FIGURES = {
    "cost": _sum("cost", dollars),
    "list_cost": Figure("sum(cost + below_list)", ("cost", "below_list"), dollars),
    "calls": _sum("calls"),
    "total_tokens": _sum("total_tokens"),
    "unpriced_calls": _sum("unpriced_calls"),
    "quantity": _sum("quantity", show_quantity),
    "usage": Figure(
        # The places are there because sumMap leaves out a key whose every sum is zero.
        "sumMap(line_types, line_quantities, arrayEnumerate(line_types))",
        ("line_types", "line_quantities"),
        lambda lines: {name: show_quantity(value) for name, value in _by_type(lines).items()},
        _add_usage,
    ),
    "runtime_minutes": _sum("minutes"),
    "connected_minutes": _sum("minutes"),
}
