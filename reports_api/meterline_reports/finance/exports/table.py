"""What every file is written from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from meterline_reports.windows import Window

Kind = Literal["text", "money", "count", "quantity", "time", "flag", "json"]

_FIELDS: dict[Kind, str] = {
    "money": "cost list_cost previous_cost current_cost adjustment provider_cost surcharge",
    "count": "calls total_tokens unpriced_calls previous_unpriced_calls current_unpriced_calls"
    " runtime_minutes connected_minutes",
    "quantity": "quantity",
    "time": "period_start",
    "flag": "unattributed",
    "json": "usage",
}
_KINDS = {name: kind for kind, names in _FIELDS.items() for name in names.split()}

UNPRICED_COUNTS = {
    "cost": "unpriced_calls",
    "list_cost": "unpriced_calls",
    "provider_cost": "unpriced_calls",
    "previous_cost": "previous_unpriced_calls",
    "current_cost": "current_unpriced_calls",
}
"""The field that counts the calls which each cost leaves out."""


@dataclass(frozen=True)
class Table:
    """Rows as the API shows them, a block at a time. It can be read once."""

    title: str
    window: Window
    fields: Sequence[str]
    blocks: Iterable[Sequence[Mapping[str, Any]]]
    about: Mapping[str, str] = field(default_factory=dict)
    """What a reader of a workbook needs to know besides its title and window."""
    unpriced_left_out: int = 0
    """Calls with unpriced usage for which the format has no place."""

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: _KINDS.get(name, "text") for name in self.fields}
