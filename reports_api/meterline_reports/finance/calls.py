"""The calls behind a report's row, each with the rates that explain its cost."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from meterline_pricing.cards import RateCard, find_rate
from meterline_pricing.money import dollars, plain
from meterline_pricing.usage_types import SURCHARGE
from meterline_reports.finance.selection import Selection
from meterline_reports.usage.dimensions import DIMENSIONS, ParticipantKind
from meterline_reports.usage.figures import show_quantity
from meterline_reports.usage.filters import UsageFilters
from meterline_reports.usage.models import Money
from meterline_store.connection import Row, Store

_ORDERS = {
    "cost": "total_cost DESC, timestamp DESC, event_id DESC",
    "time": "timestamp DESC, event_id DESC",
}
_LABELS = [dimension for dimension in DIMENSIONS.values() if dimension.columns]


class CallsQuery(UsageFilters):
    order: Literal["cost", "time"] = Field("cost", description="Costliest or newest first")
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**6)


class Line(BaseModel):
    usage_type: str
    quantity: int | float | None = Field(description="Null for a line that is only money")
    rate: str | None = Field(None, description="Dollars for every `per` units, after any discount")
    per: int | None = None
    source: Literal["list", "book", "stated", "unpriced"]
    cost: Money | None = Field(description="Null if it has no price")
    list_cost: Money | None


class Call(BaseModel):
    event_id: str
    timestamp: datetime
    agent_id: str | None
    agent_name: str | None
    participant_name: str
    participant_kind: ParticipantKind
    session_id: str | None
    room: str | None
    charged_principal: str | None
    service_account: str | None
    annotations: dict[str, str]
    provider: str
    model: str
    service_tier: str
    above_prompt_tokens: int = Field(description="The long-context threshold it passed, or 0")
    discount_percent: str = Field(description="Taken off the rates whose source is `list`")
    surcharge_percent: str
    cost: Money = Field(description="Of the lines that have a price")
    list_cost: Money
    unpriced: bool
    lines: list[Line]


class Calls(BaseModel):
    calls: list[Call]
    has_more: bool


def read_calls(store: Store, project: str, query: CallsQuery) -> Calls:
    selection = Selection(store, project, query)
    source, order = selection.calls(), _ORDERS[query.order]
    # The page is chosen from narrow columns, and only its calls are read in full.
    rows = store.rows(
        f"""
        SELECT event_id, toUnixTimestamp64Milli(timestamp) AS ms, annotations, usage, rate_card,
            costs, list_costs, {", ".join(column for d in _LABELS for column in d.columns)}
        FROM usage_events FINAL
        WHERE project_id = {{project:String}} AND (timestamp, event_id) IN (
            SELECT timestamp, event_id FROM {source.sql}
            ORDER BY {order} LIMIT {query.offset}, {query.limit + 1})
        ORDER BY {order}
        """,
        source.parameters,
    )
    calls = [_call(selection, *each) for each in selection.with_cards(rows[: query.limit])]
    return Calls(calls=calls, has_more=len(rows) > query.limit)


def _call(selection: Selection, row: Row, card: RateCard) -> Call:
    labels: Row = {}
    for dimension in _LABELS:
        labels |= dimension.row(selection.sightings, [row[c] for c in dimension.columns])
    usage, costs = row["usage"], row["costs"]
    list_costs = costs | row["list_costs"]
    return Call(
        **labels,
        event_id=row["event_id"],
        timestamp=selection.window.local(row["ms"]),
        annotations=row["annotations"],
        service_tier=card.service_tier,
        above_prompt_tokens=card.above_prompt_tokens,
        discount_percent=plain(card.discount_percent),
        surcharge_percent=plain(card.surcharge_percent),
        cost=dollars(sum(costs.values())),
        list_cost=dollars(sum(list_costs.values())),
        unpriced=not usage.keys() <= costs.keys(),
        lines=[
            _line(card, name, usage.get(name), costs.get(name), list_costs.get(name))
            for name in usage | costs
        ],
    )


def _line(
    card: RateCard, name: str, quantity: Decimal | None, cost: int | None, list_cost: int | None
) -> Line:
    origin: Row
    if name == SURCHARGE:
        origin = {"source": "book"}
    elif card.stated:
        origin = {"source": "stated"}
    elif rate := find_rate(card.rates, name):
        origin = {"source": rate.source, "rate": plain(rate.amount), "per": rate.per}
    else:
        origin = {"source": "unpriced"}
    return Line(
        **origin,
        usage_type=name,
        quantity=None if quantity is None else show_quantity(quantity),
        cost=None if cost is None else dollars(cost),
        list_cost=None if list_cost is None else dollars(list_cost),
    )
