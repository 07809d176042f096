"""An issue's state: what people set, and what its failures have made of that since."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from meterline_reports.errors import InvalidError
from meterline_store.clock import from_ms, now_us, to_ms
from meterline_store.connection import Row, Store

Setting = Literal["open", "resolved", "ignored"]
State = Literal["open", "resolved", "ignored", "regressed"]

_MOST_LISTED = 100

LATEST_CHANGES = """
    SELECT * FROM issue_states WHERE {which}
    ORDER BY project_id, fingerprint, version DESC LIMIT 1 BY project_id, fingerprint"""


class StateRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: Setting
    until: AwareDatetime | None = Field(None, description="When an ignored issue opens again")

    @model_validator(mode="after")
    def _check_until(self) -> Self:
        if self.until and self.state != "ignored":
            raise ValueError("until goes only with the state ignored")
        if self.until and self.until.year >= 9999:
            raise ValueError("until is too far off; leave it out to ignore the issue for good")
        return self


class Status(TypedDict):
    """Who last set the state, and when: for a regressed issue, who had resolved it."""

    state: State
    state_changed_by: str | None
    state_changed_at: datetime | None
    ignored_until: datetime | None


class PastChange(TypedDict):
    state: Setting
    changed_by: str
    changed_at: datetime
    ignored_until: datetime | None


@dataclass(frozen=True)
class Change:
    """The default is an issue that nobody has touched."""

    state: Setting = "open"
    version: int = 0
    ignored_until: int | None = None
    changed_by: str | None = None

    @classmethod
    def of(cls, row: Row) -> Self:
        if not row["version"]:
            return cls()
        return cls(row["state"], row["version"], row["ignored_until"], row["changed_by"])

    @property
    def at(self) -> int:
        return self.version // 1000


def state_of(change: Change, last_broken: int | None, now: int) -> State:
    """`last_broken` is when the latest `failed` or `passed_on_error` event happened."""
    if change.state == "resolved" and last_broken is not None and last_broken > change.at:
        return "regressed"
    if change.ignored_until is not None and change.ignored_until <= now:
        return "open"
    return change.state


def status(change: Change, last_broken: int | None, now: int) -> Status:
    state = state_of(change, last_broken, now)
    return {
        "state": state,
        "state_changed_by": change.changed_by,
        "state_changed_at": _time(change.at),
        "ignored_until": _time(change.ignored_until) if state == "ignored" else None,
    }


def record_change(
    store: Store, project: str, fingerprint: int, request: StateRequest, author: str, after: Change
) -> Change:
    # Above the change that it replaces, even if another process's clock is ahead.
    version = max(now_us(), after.version + 1)
    change = Change(request.state, version, to_ms(request.until) if request.until else None, author)
    if change.ignored_until is not None and change.ignored_until <= change.at:
        raise InvalidError("until: must be in the future")
    store.insert(
        "issue_states", [{"project_id": project, "fingerprint": fingerprint, **vars(change)}]
    )
    return change


def past_changes(store: Store, project: str, fingerprint: int) -> list[PastChange]:
    """Latest first."""
    rows = store.rows(
        f"""
        SELECT * FROM issue_states FINAL
        WHERE project_id = {{project:String}} AND fingerprint = {{fingerprint:UInt64}}
        ORDER BY version DESC LIMIT {_MOST_LISTED}
        """,
        {"project": project, "fingerprint": fingerprint},
    )
    return [
        {
            "state": row["state"],
            "changed_by": row["changed_by"],
            "changed_at": from_ms(Change.of(row).at),
            "ignored_until": _time(row["ignored_until"]),
        }
        for row in rows
    ]


def _time(ms: int | None) -> datetime | None:
    return from_ms(ms) if ms else None
