"""The query that charges stored calls by a rate table, and writes those that changed.

The pricer chooses every rate, as it does for ingest. ClickHouse only multiplies and rounds, so
calls never pass through Python, and each revision is made from the row that stands.
"""

import secrets
from collections.abc import Sequence
from fractions import Fraction
from string import Template

from meterline.vocabulary import MAX_QUANTITY, MAX_USAGE_TYPES
from meterline_pricing.pricer import Pricer
from meterline_pricing.table import RateTable
from meterline_pricing.usage_types import PROMPT_TYPES, REQUEST_FEE, STATED, SURCHARGE
from meterline_store.connection import Row, Store
from meterline_store.prices import Prices
from meterline_store.rollups.facts import Facts

KIND = "provider, model, service_tier, api, inference_geo"
"""The columns that choose a call's schedule, as `Pricer.schedule` takes them."""

_MICRO = 10**6

# Tariff.charge, for a column of calls. A cost of -1 stands for no price. Quantities are in
# millionths, and so are percentages. A call's last charged line is its stated cost or request fee.
_REPRICED = """
    WITH indexOf({kinds:Array(UInt64)}, cityHash64($kind)) AS kind,
        {first_periods:Array(UInt32)}[kind] + arrayCount(
            at -> at <= toUnixTimestamp64Milli(timestamp), {changes:Array(Array(Int64))}[kind]
        ) AS period,
        arrayMap(type -> indexOf({types:Array(String)}, type), mapKeys(usage)) AS places,
        arrayMap(quantity -> reinterpretAsInt64(quantity), mapValues(usage)) AS quantities,
        arraySum((place, quantity) -> intDiv(quantity, 1000000) * {in_prompt:Array(UInt8)}[place],
            places, quantities) AS prompt,
        {first_tariffs:Array(UInt32)}[period] + arrayCount(
            above -> above < prompt, {thresholds:Array(Array(Int64))}[period]
        ) AS tariff,
        mapContains(costs, '$stated') AS is_stated,
        {cards:Array(UInt64)}[2 * tariff - 1 + is_stated] AS new_card,
        arrayMap(place -> (tariff - 1) * {width:UInt32} + place, arrayPushBack(places, 1)) AS cells,
        arrayPushBack(quantities, 1000000) AS counts,
        if(is_stated, arrayPushBack(arrayMap(place -> toInt128(0), places), costs['$stated']),
            $charged) AS charged,
        arrayMap((listed, cost) -> if(is_stated OR listed = cost, -1, listed), $listed, charged)
            AS listed_otherwise,
        arraySum(cost -> greatest(cost, 0), charged) AS subtotal,
        {surcharges:Array($wide)}[tariff] AS percent,
        if(subtotal > 0 AND percent > 0,
            toInt128(intDiv(2 * subtotal * percent + 100000000, 200000000)), -1) AS surcharge,
        subtotal + greatest(surcharge, 0) AS new_total,
        arrayConcat(mapKeys(usage), [if(is_stated, '$stated', '$fee'), '$surcharge']) AS lines,
        mapFilter((line, cost) -> cost >= 0,
            mapFromArrays(lines, arrayPushBack(charged, surcharge))) AS new_costs,
        mapFilter((line, cost) -> cost >= 0,
            mapFromArrays(lines, arrayPushBack(listed_otherwise, if(surcharge > 0, 0, -1)))
        ) AS new_list_costs
    SELECT $columns FROM $calls
        AND toUnixTimestamp64Milli(timestamp) BETWEEN {first:Int64} AND {last:Int64}
        AND kind > 0 AND NOT has(places, 0) AND new_card != rate_card
        AND (new_total != total_cost OR mapSort(new_costs) != mapSort(costs)
            OR mapSort(new_list_costs)
                != mapSort(mapFilter((line, cost) -> cost != costs[line], list_costs)))"""

_COSTS = """arrayMap((cell, count) -> if({${rates}_per:Array($wide)}[cell] = 0, -(count > 0),
    toInt128(intDiv(2 * count * {$rates:Array($wide)}[cell] + {${rates}_per:Array($wide)}[cell],
        greatest(2 * {${rates}_per:Array($wide)}[cell], 1)))), cells, counts)"""

# The least version that beats the row that was read and every delivery: bitNot turns a delivery's
# into a revision's of the same moment. Another revision made meanwhile is never undone.
_REVISE = """
    INSERT INTO usage_events SETTINGS min_insert_block_size_bytes = 67108864
    SELECT * EXCEPT (new_card, new_costs, new_list_costs) REPLACE (
        greatest(version, bitNot(version)) + {step:UInt64} AS version,
        new_card AS rate_card, new_costs AS costs, new_list_costs AS list_costs)
    FROM """


class Change:
    """The calls of some kinds, in one span, that cost something else now."""

    def __init__(self, store: Store, facts: Facts, pricer: Pricer, kinds: Sequence[Row]) -> None:
        self._store, self._calls = store, facts.events()
        first, last = min(k["first"] for k in kinds), max(k["last"] for k in kinds)
        table = RateTable.of(
            [pricer.schedule(*(kind[c] for c in KIND.split(", "))) for kind in kinds],
            {usage_type for kind in kinds for usage_type in kind["types"]},
            first,
            last + 1,
        )
        self._tariffs = [each for t in table.tariffs for each in (t, t.for_stated_cost)]
        self._parameters: Row = self._calls.parameters | {
            "kinds": [kind["kind"] for kind in kinds],
            "first": first,
            "last": last,
            "changes": table.changes,
            "first_periods": table.first_periods,
            "thresholds": table.thresholds,
            "first_tariffs": table.first_tariffs,
            "types": table.usage_types,
            "width": len(table.usage_types),
            "in_prompt": [int(usage_type in PROMPT_TYPES) for usage_type in table.usage_types],
            "cards": [tariff.id for tariff in self._tariffs],
            "surcharges": [int(t.card.surcharge_percent * _MICRO) for t in table.tariffs],
            **_ratios("rates", table.rates),
            **_ratios("list_rates", table.list_rates),
        }

    def measure(self) -> tuple[int, int]:
        """How many calls, and by how much their cost rises."""
        sums = "count() AS calls, sum(new_total - total_cost) AS rise"
        [row] = self._store.rows(self._sql(sums), self._parameters)
        return row["calls"], row["rise"]

    def write(self, prices: Prices) -> None:
        prices.save_cards(self._tariffs)
        # Two runs at once must not give different rows one version, and so one stamp.
        step = 1 + secrets.randbelow(1000)
        repriced = self._sql("*, new_card, new_costs, new_list_costs")
        self._store.execute(f"{_REVISE}({repriced})", self._parameters | {"step": step})

    def _sql(self, columns: str) -> str:
        wide = "Int128" if self._largest_product() < 2**126 else "Int256"
        return Template(_REPRICED).substitute(
            columns=columns,
            calls=self._calls.sql,
            charged=Template(_COSTS).substitute(rates="rates", wide=wide),
            listed=Template(_COSTS).substitute(rates="list_rates", wide=wide),
            wide=wide,
            kind=KIND,
            stated=STATED,
            fee=REQUEST_FEE,
            surcharge=SURCHARGE,
        )

    def _largest_product(self) -> int:
        """Integers wrap silently, and the widest are slow."""
        given = self._parameters
        factor = max(_MICRO, MAX_USAGE_TYPES * max(given["surcharges"]))
        numbers = (
            *given["rates"],
            *given["list_rates"],
            *given["rates_per"],
            *given["list_rates_per"],
        )
        return int(2 * MAX_QUANTITY * factor * max(numbers))


def _ratios(name: str, rates: list[Fraction | None]) -> Row:
    """Picodollars for a millionth of a unit. Where there is no rate, `per` is 0."""
    return {
        name: [rate.numerator if rate else 0 for rate in rates],
        f"{name}_per": [0 if rate is None else rate.denominator * _MICRO for rate in rates],
    }
