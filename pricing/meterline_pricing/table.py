"""Schedules laid out as flat arrays, for a database to charge whole columns of calls by."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from meterline_pricing.cards import Rates, Tariff, find_rate
from meterline_pricing.money import PICO
from meterline_pricing.pricer import Schedule
from meterline_pricing.usage_types import REQUEST_FEE


@dataclass
class RateTable:
    """A schedule leads to a period, a period to a tariff, and a tariff to its rates.

    Each `first_…` is a place in the arrays of the next stage, counted from 1. Add to it how many
    of the changes have come, or how many of the thresholds the prompt is above.
    """

    usage_types: list[str]
    changes: list[list[int]] = field(default_factory=list)
    first_periods: list[int] = field(default_factory=list)
    thresholds: list[list[int]] = field(default_factory=list)
    first_tariffs: list[int] = field(default_factory=list)
    tariffs: list[Tariff] = field(default_factory=list)

    @classmethod
    def of(
        cls, schedules: Sequence[Schedule], usage_types: set[str], start_ms: int, end_ms: int
    ) -> "RateTable":
        table = cls([REQUEST_FEE, *sorted(usage_types)])
        for schedule in schedules:
            changes = schedule.changes(start_ms, end_ms)
            table.changes.append(changes)
            table.first_periods.append(len(table.thresholds) + 1)
            for at in (start_ms, *changes):
                thresholds, tariffs = schedule.steps(at)
                table.thresholds.append(thresholds)
                table.first_tariffs.append(len(table.tariffs) + 1)
                table.tariffs += tariffs
        return table

    @property
    def rates(self) -> list[Fraction | None]:
        """Picodollars for one unit: the first tariff's for each usage type, then the second's…"""
        return [rate for tariff in self.tariffs for rate in self._each(tariff.card.rates)]

    @property
    def list_rates(self) -> list[Fraction | None]:
        return [rate for tariff in self.tariffs for rate in self._each(tariff.card.list_rates)]

    def _each(self, rates: Rates) -> list[Fraction | None]:
        found = (find_rate(rates, usage_type) for usage_type in self.usage_types)
        return [None if rate is None else rate.of_one * PICO for rate in found]
