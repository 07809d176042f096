"""Removes a name from every table, in place. No figure changes, so no stamp has to."""

from collections.abc import Mapping
from dataclasses import dataclass

from meterline_store.clock import DAY, MINUTE, SECOND, floor, now_ms
from meterline_store.connection import Parameters, Store
from meterline_store.datasets import ACTIVITY, USAGE
from meterline_store.tombstones import PERSONAL_FIELDS, NameHash, is_the_name

_SWEEP_AGAIN_AFTER = (10 * SECOND, 15 * MINUTE)
"""A write or a build that was under way may bring the name back, and a sweep may be cut off."""


@dataclass(frozen=True)
class _Column:
    """SQL, given the column's name."""

    holds_name: str
    without_name: str


def _text(column: str) -> _Column:
    return _Column(is_the_name(column), f"if({is_the_name(column)}, '', {column})")


def _values(column: str) -> _Column:
    return _Column(
        f"arrayExists(v -> {is_the_name('v')}, mapValues({column}))",
        f"mapFilter((k, v) -> NOT {is_the_name('v')}, {column})",
    )


@dataclass(frozen=True)
class _Place:
    table: str
    columns: Mapping[str, _Column]
    time: str = "toDateTime(0)"
    """Rows from after the erasure are the person's new use, and stay."""

    @property
    def holding(self) -> str:
        return f"""project_id = {{project:String}}
            AND {self.time} <= fromUnixTimestamp64Milli({{until:Int64}})
            AND ({" OR ".join(column.holds_name for column in self.columns.values())})"""


_OF_USAGE = {field: _text(field) for field in PERSONAL_FIELDS} | {
    "annotations": _values("annotations")
}
_OF_ACTIVITY = {field: _text(field) for field in ("participant_name", "room")}
_EVENTS = (
    _Place(USAGE.events, _OF_USAGE, "timestamp"),
    _Place(ACTIVITY.events, _OF_ACTIVITY, "timestamp"),
)
_PLACES = (
    *_EVENTS,
    _Place(USAGE.rollups, _OF_USAGE, "moment"),
    _Place(ACTIVITY.rollups, _OF_ACTIVITY, "moment"),
)


def erase(store: Store, project: str, name: str) -> int:
    """Returns how many events held the name. Safe to repeat."""
    hashed, now = NameHash.of(project, name), now_ms()
    which = {"project": project, **hashed._asdict()}
    events, until = 0, now
    for place in _EVENTS:
        [found] = store.rows(
            f"""
            SELECT uniqExact(timestamp, event_id) AS events,
                toUnixTimestamp64Milli(max(timestamp)) AS latest
            FROM {place.table} WHERE {place.holding}
            """,
            which | {"until": 2**42},
        )
        events, until = events + found["events"], max(until, found["latest"])
    tombstone = {"project_id": project, **hashed._asdict(), "until": until, "erased_at": now}
    store.insert("erasures", [tombstone])
    _sweep(store, which | {"until": until})
    return events


def sweep_again(store: Store, now: int) -> None:
    for row in store.rows(
        """
        SELECT project_id, checksum, digest, until FROM erasures FINAL
        WHERE arrayExists(
            delay -> erased_at + delay BETWEEN swept_at + 1 AND {now:Int64}, {delays:Array(Int64)})
        """,
        {"now": now, "delays": list(_SWEEP_AGAIN_AFTER)},
    ):
        _sweep(store, row | {"project": row["project_id"]})
        store.insert("erasures", [row | {"swept_at": now}])


def _sweep(store: Store, which: Parameters) -> None:
    for place in _PLACES:
        changes = ", ".join(f"{name} = {each.without_name}" for name, each in place.columns.items())
        partitions = store.rows(
            f"SELECT DISTINCT _partition_id AS id FROM {place.table} WHERE {place.holding}", which
        )
        for partition in partitions:
            store.execute(
                f"ALTER TABLE {place.table} UPDATE {changes}"
                f" IN PARTITION ID '{partition['id']}' WHERE {place.holding}",
                which,
            )
        if partitions and place.time == "moment":
            _rebuild_last_day(store, which)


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
