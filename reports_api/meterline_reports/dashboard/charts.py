"""What a stacked chart shows. dashboards/static/charts.js draws it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, Literal

from meterline_reports.dashboard.formats import day, words
from meterline_reports.dashboard.tables import AnyRow
from meterline_reports.usage.report import UsageReport
from meterline_reports.windows import Interval
from meterline_store.clock import to_ms

MAX_SERIES = 7

Unit = Literal["money", "count"]


@dataclass(frozen=True)
class Series:
    key: str | None
    name: str
    color: str
    """A class of the style sheet."""
    values: list[float]


@dataclass(frozen=True)
class Chart:
    unit: Unit
    interval: Interval
    starts: Sequence[datetime]
    series: list[Series]

    @property
    def is_empty(self) -> bool:
        return not any(any(each.values) for each in self.series)

    def color_of(self, key: str | None) -> str:
        return next((each.color for each in self.series if each.key == key), "other")

    @property
    def data(self) -> dict[str, Any]:
        return {
            "unit": self.unit,
            "labels": [_label(start, self.interval) for start in self.starts],
            "ticks": _ticks(self.starts, self.interval),
            "series": [{"name": each.name, "values": each.values} for each in self.series],
        }


def usage_chart(
    report: UsageReport,
    interval: Interval,
    figure: str,
    identify: Callable[[AnyRow], tuple[str, str]],
) -> Chart:
    """The largest series, and the rest as one. `identify` gives a row's key and name."""
    starts = report.window.period_starts(interval)
    places = {start: place for place, start in enumerate(starts)}
    stacks: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0] * len(starts))
    rows: Iterable[AnyRow] = chain.from_iterable(report.blocks())
    for row in rows:
        stacks[identify(row)][places[to_ms(row["period_start"])]] += float(row[figure])
    ranked = sorted(stacks.items(), key=lambda each: (-sum(each[1]), each[0]))
    series = [
        Series(key, name, f"series-{place}", values)
        for place, ((key, name), values) in enumerate(ranked[:MAX_SERIES])
        if any(values)
    ]
    if rest := [values for _, values in ranked[MAX_SERIES:] if any(values)]:
        others = [sum(column) for column in zip(*rest, strict=True)]
        series.append(Series(None, f"{len(rest):,} more", "other", others))
    unit: Unit = "money" if figure == "cost" else "count"
    return Chart(unit, interval, [report.window.local(start) for start in starts], series)


def hourly_chart(hours: Sequence[AnyRow], colors: Mapping[str, str]) -> Chart:
    """A series for each of the rows' fields that has a colour."""
    series = [
        Series(name, words(name), color, [hour[name] for hour in hours])
        for name, color in colors.items()
    ]
    return Chart("count", "hour", [hour["hour"] for hour in hours], series)


def _label(start: datetime, interval: Interval) -> str:
    """No two may be alike, even where the clocks go back."""
    return {
        "hour": f"{start:%a}, {day(start)}, {start:%H:%M %Z}",
        "day": f"{start:%a}, {day(start)}",
        "week": f"Week of {day(start)}",
        "month": f"{start:%B %Y}",
    }[interval]


def _ticks(starts: Sequence[datetime], interval: Interval) -> list[tuple[int, str]]:
    """The places that may be labelled. The script keeps as many as fit."""
    if interval == "month":
        return [(place, f"{start:%b %Y}") for place, start in enumerate(starts)]
    if interval == "hour" and len(starts) <= 49:
        return [(place, f"{start:%H:%M}") for place, start in enumerate(starts)]
    return [
        (place, f"{start:%b} {start.day}")
        for place, start in enumerate(starts)
        if interval != "hour" or start.hour == 0
    ]
