"""Removes a name from every table, in place. No figure changes, so no stamp has to."""

from collections.abc import Sequence
from dataclasses import dataclass

from meterline_store.clock import DAY, MINUTE, SECOND, floor, now_ms
from meterline_store.connection import Parameters, Row, Store
from meterline_store.datasets import ACTIVITY, USAGE
from meterline_store.tombstones import PERSONAL_FIELDS, NameHash, is_the_name

_SWEEP_AGAIN_AFTER = (10 * SECOND, 15 * MINUTE)
"""A write or a build that was under way may bring the name back, and a sweep may be cut off."""


@dataclass(frozen=True)
class _Place:
    table: str
    time_ms: str
    """Rows from after the erasure are the person's new use, and stay."""
    holds_name: str
    change: str = "DELETE"

    @property
    def where(self) -> str:
        return (
            f"project_id = {{project:String}} AND {self.time_ms} <= {{until:Int64}}"
            f" AND ({self.holds_name})"
        )


def _blanked(table: str, time_ms: str, columns: Sequence[str], *, annotated: bool) -> _Place:
    holds = [is_the_name(column) for column in columns]
    changes = [f"{column} = if({is_the_name(column)}, '', {column})" for column in columns]
    if annotated:
        holds.append(f"arrayExists(v -> {is_the_name('v')}, mapValues(annotations))")
        changes.append(f"annotations = mapFilter((k, v) -> NOT {is_the_name('v')}, annotations)")
    return _Place(table, time_ms, " OR ".join(holds), f"UPDATE {', '.join(changes)}")


_TIMESTAMP, _MOMENT = "toUnixTimestamp64Milli(timestamp)", "toInt64(moment) * 1000"
_IN_A_ROOM = ("participant_name", "room")
_EVENTS = (
    _blanked(USAGE.events, _TIMESTAMP, PERSONAL_FIELDS, annotated=True),
    _blanked(ACTIVITY.events, _TIMESTAMP, _IN_A_ROOM, annotated=False),
)
_ROLLUPS = (
    _blanked(USAGE.rollups, _MOMENT, PERSONAL_FIELDS, annotated=True),
    _blanked(ACTIVITY.rollups, _MOMENT, _IN_A_ROOM, annotated=False),
)
_BUDGET_IS_THEIRS = f"scope != 'agent' AND {is_the_name('value')}"
_ALERT_WORDS = "splitByChar(' ', JSONExtractString(alert, 'details', 'For'))"
_OTHERS = (
    _blanked("statement_lines", _MOMENT, PERSONAL_FIELDS, annotated=True),
    # Every version of such a budget goes, or an earlier one would be in force again.
    _Place(
        "budgets",
        "intDiv(version, 1000)",
        f"{_BUDGET_IS_THEIRS} OR has({{budgets:Array(String)}}, id)",
    ),
    # A budget's alert says whom it is for, after its scope.
    _Place(
        "alert_deliveries",
        "raised_at",
        f"""arrayExists(
            n -> {is_the_name(f"arrayStringConcat(arraySlice({_ALERT_WORDS}, n), ' ')")},
            arrayEnumerate({_ALERT_WORDS}))""",
    ),
)


def erase(store: Store, project: str, name: str) -> int:
    """Returns how many events held the name. Safe to repeat."""
    hashed, now = NameHash.of(project, name)._asdict(), now_ms()
    events, until = 0, now
    for place in _EVENTS:
        [found] = _scan(
            store,
            f"SELECT uniqExact(timestamp, event_id) AS events, max({place.time_ms}) AS latest"
            f" FROM {place.table} WHERE {place.where}",
            hashed | {"project": project, "until": 2**62},
        )
        events, until = events + found["events"], max(until, found["latest"])
    tombstone = hashed | {"project_id": project, "until": until, "erased_at": now}
    store.insert("erasures", [tombstone])
    _sweep(store, tombstone)
    return events


def sweep_again(store: Store, now: int) -> None:
    for tombstone in store.rows(
        """
        SELECT project_id, checksum, digest, until FROM erasures FINAL
        WHERE arrayExists(
            delay -> erased_at + delay BETWEEN swept_at + 1 AND {now:Int64}, {delays:Array(Int64)})
        """,
        {"now": now, "delays": list(_SWEEP_AGAIN_AFTER)},
    ):
        _sweep(store, tombstone)
        store.insert("erasures", [tombstone | {"swept_at": now}])


def _sweep(store: Store, tombstone: Parameters) -> None:
    which = {**tombstone, "project": tombstone["project_id"]}
    budgets = store.rows(
        "SELECT id FROM budgets FINAL"
        f" WHERE project_id = {{project:String}} AND {_BUDGET_IS_THEIRS}",
        which,
    )
    which["budgets"] = [row["id"] for row in budgets]
    for place in (*_EVENTS, *_ROLLUPS, *_OTHERS):
        partitions = _scan(
            store,
            f"SELECT DISTINCT _partition_id AS part FROM {place.table} WHERE {place.where}",
            which,
        )
        for row in partitions:
            store.execute(
                f"ALTER TABLE {place.table} {place.change}"
                f" IN PARTITION ID '{row['part']}' WHERE {place.where}",
                which,
            )
        if partitions and place in _ROLLUPS:
            _rebuild_last_day(store, which)


def _scan(store: Store, sql: str, parameters: Parameters) -> list[Row]:
    """A project's whole history may take longer to read than a report is allowed."""
    return [row for block in store.blocks(sql, parameters) for row in block]


def _rebuild_last_day(store: Store, which: Parameters) -> None:
    """Its builds can also hold the person's use since the erasure, which keeps the name."""
    store.execute(
        """
        INSERT INTO rollup_builds (project_id, kind, minute, slot, build, stamp)
        SELECT project_id, kind, minute, slot, build, 0 FROM rollup_builds FINAL
        WHERE project_id = {project:String} AND minute BETWEEN {day:Int64} AND {last:Int64}
        """,
        {**which, "day": floor(which["until"], DAY) // MINUTE, "last": which["until"] // MINUTE},
    )
