"""Closes a month, and reads a month's sums whether it is closed or not."""

import secrets
from collections.abc import Collection, Mapping
from datetime import datetime

from pydantic import BaseModel, Field

from meterline_reports.errors import ConflictError
from meterline_reports.finance.periods import month_before, month_window
from meterline_store.clock import from_ms
from meterline_store.connection import Store
from meterline_store.datasets import USAGE
from meterline_store.rollups.facts import Facts, Subquery

LABELS = (
    *("agent_id", "provider", "model", "annotations", "participant_name", "anonymous", "room"),
    *("charged_principal", "service_account"),
)
FROZEN = (
    "cost",
    "list_cost",
    "calls",
    "unpriced_calls",
    "previous_cost",
    "previous_unpriced_calls",
)
"""The figures of a statement that closing fixes."""

CURRENT = ("current_cost", "current_unpriced_calls")
"""The figures that go on changing beside them."""

_Terms = Mapping[str, str]
"""The SQL of the figures that one source has a share in."""

_AS_THIS_MONTH = {name: name for name in FROZEN[:4]} | {"list_cost": "cost + below_list"}
_AS_PREVIOUS = {"previous_cost": "cost", "previous_unpriced_calls": "unpriced_calls"}
_AS_CURRENT = {"current_cost": "cost", "current_unpriced_calls": "unpriced_calls"}


class Closing(BaseModel):
    id: int = Field(0, exclude=True)
    month: str
    tz: str
    closed_at: datetime
    closed_by: str = Field(description="The name of the token that closed it")


def read_closings(store: Store, project: str) -> list[Closing]:
    """In the order in which they were made."""
    rows = store.rows(
        """
        SELECT id, month, tz, closed_by, toUnixTimestamp64Milli(closed_at) AS ms FROM closings
        WHERE project_id = {project:String} ORDER BY closed_at, id LIMIT 1 BY month, tz
        """,
        {"project": project},
    )
    return [Closing(**row, closed_at=from_ms(row["ms"])) for row in rows]


class Month:
    """A project's month. Without `tz`, it is in the zone that the project closes its months in."""

    def __init__(self, store: Store, project: str, name: str, tz: str | None) -> None:
        self._store, self.project, self.name = store, project, name
        self._closings = read_closings(store, project)
        self.closed_in = [closing.tz for closing in self._closings if closing.month == name]
        usual = self._closings[-1].tz if self._closings else "UTC"
        self.tz = tz or next(iter(self.closed_in), usual)
        self.window = month_window(name, self.tz)
        self.closing = self._closing_of(name)

    def lines(self, labels: Collection[str]) -> Subquery:
        """Rows to sum, with these labels and each figure as `part_of_FIGURE`."""
        before = month_before(self.name)
        if self.closing:
            sources = [
                (self._frozen(self.closing), {name: name for name in FROZEN}),
                (self._live(self.name, labels), _AS_CURRENT),
            ]
        else:
            # What was sent for the month before is the figure to compare with.
            closed = self._closing_of(before)
            sources = [
                (self._live(self.name, labels), _AS_THIS_MONTH),
                (self._frozen(closed) if closed else self._live(before, labels), _AS_PREVIOUS),
            ]
        first, second = (_part(place, labels, *source) for place, source in enumerate(sources))
        return Subquery(
            f"({first.sql} UNION ALL {second.sql})", first.parameters | second.parameters
        )

    def close(self, author: str, now: int) -> Closing:
        """Lines that no closing names are never read, so a run that breaks off closes nothing."""
        if self.closing:
            raise ConflictError(f"{self.name} is closed already in {self.tz}")
        if now < self.window.end:
            raise ConflictError(f"{self.name} has not ended in {self.tz}")
        closing_id, source, labels = secrets.randbits(63), self.lines(LABELS), ", ".join(LABELS)
        self._store.execute(
            f"""
            INSERT INTO statement_lines (project_id, closing, {labels}, {", ".join(FROZEN)})
            SELECT {{owner:String}}, {{closing:UInt64}}, {labels},
                {", ".join(f"sum(part_of_{name})" for name in FROZEN)}
            FROM {source.sql} GROUP BY {labels}
            """,
            source.parameters | {"owner": self.project, "closing": closing_id},
        )
        row = {"project_id": self.project, "month": self.name, "tz": self.tz}
        self._store.insert("closings", [row | {"id": closing_id, "closed_by": author}])
        self._closings = read_closings(self._store, self.project)
        return next(c for c in self._closings if (c.month, c.tz) == (self.name, self.tz))

    def _closing_of(self, month: str) -> Closing | None:
        return next((c for c in self._closings if (c.month, c.tz) == (month, self.tz)), None)

    def _frozen(self, closing: Closing) -> Subquery:
        return Subquery(
            "statement_lines WHERE project_id = {project:String} AND closing = {id:UInt64}",
            {"project": self.project, "id": closing.id},
        )

    def _live(self, month: str, labels: Collection[str]) -> Subquery:
        window = month_window(month, self.tz)
        facts = Facts(self._store, USAGE, self.project, window.start, window.end)
        return facts.select(labels, ["cost", "below_list", "calls", "unpriced_calls"])


def _part(place: int, labels: Collection[str], source: Subquery, terms: _Terms) -> Subquery:
    """Its parameters are renamed, because two months' facts give theirs the same names."""
    figures = [f"toInt128({terms.get(name, 0)}) AS part_of_{name}" for name in FROZEN + CURRENT]
    return Subquery(
        f"SELECT {', '.join([*labels, *figures])} FROM {source.sql.replace('{', f'{{p{place}_')}",
        {f"p{place}_{name}": value for name, value in source.parameters.items()},
    )
