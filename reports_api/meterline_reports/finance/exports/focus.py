"""Costs in the FinOps Open Cost and Usage Specification (FOCUS), version 1.2."""

import functools
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

import orjson

from meterline_pricing.money import dollars, plain
from meterline_reports.errors import RefusalError
from meterline_reports.finance.exports.focus_columns import COLUMNS, CONSTANTS, Sku, describe_sku
from meterline_reports.finance.exports.table import Table
from meterline_reports.finance.periods import period_at
from meterline_reports.finance.selection import Selection
from meterline_reports.usage.catalog import REPORTS
from meterline_reports.usage.dimensions import (
    ANNOTATION_PREFIX,
    Dimension,
    read_dimensions,
    show_agent,
    split,
)
from meterline_reports.usage.models import UsageQuery
from meterline_store.clock import SECOND, ceil, from_ms
from meterline_store.connection import Row, Store
from meterline_store.datasets import USAGE
from meterline_store.prices import read_cards

_IN_EVERY_ROW = ("agent", "provider", "model", "usage_type")


def focus_table(store: Store, project: str, query: UsageQuery) -> Table:
    """A row for each period, agent and rate. FOCUS has no way to say that a cost is unknown."""
    if REPORTS[query.report].dataset is not USAGE:
        raise RefusalError(f"format: FOCUS is for costs, and {query.report} has none")
    if query.interval == "week":
        raise RefusalError("interval: a FOCUS row lies within one month; use hour, day or month")
    charges = _Charges(store, project, query)
    return Table(
        "focus", charges.window, COLUMNS, charges.blocks(), unpriced_left_out=charges.unpriced()
    )


class _Charges:
    def __init__(self, store: Store, project: str, query: UsageQuery) -> None:
        self._store, self._project = store, project
        self._report = REPORTS[query.report]
        self._selection = Selection(store, project, query)
        self.window = self._selection.window
        self._periods = self.window.period_starts(query.interval or "day")
        grouped = read_dimensions("group_by", [*self._report.group_by, *split(query.group_by)])
        self._tags: list[Dimension] = [d for n, d in grouped.items() if n not in _IN_EVERY_ROW]
        self._sku = functools.lru_cache(4096)(self._read_sku)

    def unpriced(self) -> int:
        source = self._selection.sums(["agent_id"], ["unpriced_calls"])
        [row] = self._store.rows(
            f"SELECT sum(unpriced_calls) AS calls FROM {source.sql} AND {self._report.only}",
            source.parameters,
        )
        return int(row["calls"])

    def blocks(self) -> Iterator[list[Row]]:
        edges = self.window.edges(self._periods)
        keys = ["agent_id", "provider", "model", "rate_card"]
        source = self._selection.lines(
            [*keys, *(column for tag in self._tags for column in tag.columns)],
            ["cost", "below_list", "quantity", "calls", "unpriced_calls"],
            edges,
        )
        tags = ", ".join(f"tuple({', '.join(tag.keys)})" for tag in self._tags)
        grouped = ", ".join(["period", *keys, "usage_type", "tags"])
        sql = f"""
            SELECT roundDown(toInt64(moment), {{periods:Array(Int64)}}) AS period,
                {", ".join(keys)}, usage_type, tuple({tags or 0}) AS tags,
                sum(cost) AS paid, sum(cost + below_list) AS listed,
                sum(quantity) AS used, sum(calls) AS times
            FROM {source.sql} AND {self._report.only}
            GROUP BY {grouped} HAVING sum(unpriced_calls) = 0 ORDER BY {grouped}"""
        starts = [start // SECOND for start in self._periods]
        times = dict(zip(starts, (self._times(*span) for span in pairwise(edges)), strict=True))
        bound = {name: value for tag in self._tags for name, value in tag.parameters.items()}
        for block in self._store.blocks(sql, source.parameters | bound | {"periods": starts}):
            yield [row | times[found["period"]] for found in block if (row := self._row(found))]

    def _times(self, start: int, end: int) -> Row:
        month = period_at(start, "month", self.window.zone.key)
        moments = {
            "BillingPeriodStart": month.start,
            "BillingPeriodEnd": month.end,
            "ChargePeriodStart": start,
            "ChargePeriodEnd": ceil(end, SECOND),
        }
        return {name: f"{from_ms(ms):%Y-%m-%dT%H:%M:%SZ}" for name, ms in moments.items()}

    def _read_sku(self, provider: str, model: str, card_id: int, usage_type: str) -> Sku | None:
        card = read_cards(self._store, [card_id])[card_id]
        return describe_sku(provider, model, card, usage_type)

    def _row(self, found: Row) -> Row | None:
        sku = self._sku(found["provider"], found["model"], found["rate_card"], found["usage_type"])
        if sku is None:
            return None
        agent_id, agent_name = show_agent(self._selection.sightings, found["agent_id"])
        used = Decimal(found["times"]) if sku.counts_calls else found["used"]
        return {
            **CONSTANTS,
            **sku.columns,
            **sku.amounts(used, dollars(found["paid"]), dollars(found["listed"])),
            "BillingAccountId": self._project,
            "BillingAccountName": self._project,
            "ConsumedQuantity": plain(used),
            "ResourceId": agent_id,
            "ResourceName": agent_name,
            "ResourceType": agent_id and "Agent",
            "Tags": self._tags_of(found["tags"]),
        }

    def _tags_of(self, values: tuple[tuple[object, ...], ...]) -> str | None:
        tags = {
            name.removeprefix(ANNOTATION_PREFIX): value
            for tag, keys in zip(self._tags, values, strict=False)
            for name, value in tag.row(self._selection.sightings, list(keys)).items()
            if value is not None
        }
        return orjson.dumps(tags).decode() if tags else None
