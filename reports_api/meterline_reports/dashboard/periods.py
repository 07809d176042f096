"""The range that a page shows, and the one before it to compare with."""

from dataclasses import astuple, dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, Self

from meterline_reports.dashboard.formats import day
from meterline_reports.errors import RefusalError
from meterline_reports.windows import Interval

Range = Literal["1d", "7d", "30d", "90d", "month", "last-month"]

RANGES: dict[Range, str] = {
    "1d": "24 hours",
    "7d": "7 days",
    "30d": "30 days",
    "90d": "90 days",
    "month": "This month",
    "last-month": "Last month",
}
_DAY = timedelta(1)
_INTERVALS: tuple[tuple[int, Interval], ...] = ((2, "hour"), (92, "day"), (366, "week"))


@dataclass(frozen=True)
class Period:
    """It begins on a whole hour or day, so that a chart's first bar is as long as the rest."""

    start: datetime
    end: datetime
    earlier_start: datetime
    earlier_end: datetime

    @classmethod
    def named(cls, name: Range, now: datetime) -> Self:
        midnight = datetime.combine(now, time(), now.tzinfo)
        this_month = midnight.replace(day=1)
        last_month = _month_before(this_month)
        match name:
            case "1d":
                return cls.rolling(name, now)
            case "month":
                as_far = min(last_month + (now - this_month), this_month)
                return cls(this_month, now, last_month, as_far)
            case "last-month":
                return cls(last_month, this_month, _month_before(last_month), last_month)
        return cls._shifted(midnight + _DAY - _days(name), now, _days(name))

    @classmethod
    def rolling(cls, name: Range, now: datetime) -> Self:
        """So many times 24 hours, of which this is the last."""
        hour = now.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        in_utc = cls._shifted(
            hour + timedelta(hours=1) - _days(name), now.astimezone(UTC), _days(name)
        )
        return cls(*(moment.astimezone(now.tzinfo) for moment in astuple(in_utc)))

    @classmethod
    def between(cls, first: date, last: date, now: datetime) -> Self:
        """Both days are included."""
        if first > last:
            raise RefusalError("the first day must not be after the last")
        start, end = (datetime.combine(each, time(), now.tzinfo) for each in (first, last + _DAY))
        return cls._shifted(start, now if start < now < end else end, end - start)

    @classmethod
    def _shifted(cls, start: datetime, end: datetime, length: timedelta) -> Self:
        earliest = datetime(1971, 1, 1, tzinfo=start.tzinfo)
        return cls(start, end, max(start - length, earliest), max(end - length, earliest))

    @property
    def last(self) -> datetime:
        return self.end - timedelta(milliseconds=1)

    @property
    def label(self) -> str:
        first, last = day(self.start), day(self.last)
        if first == last:
            return last
        return f"{first.removesuffix(f', {self.last.year}')} \N{EN DASH} {last}"

    @property
    def interval(self) -> Interval:
        days = (self.end - self.start) / _DAY
        return next((name for most, name in _INTERVALS if days <= most), "month")


def _days(name: Range) -> timedelta:
    return timedelta(int(name.removesuffix("d")))


def _month_before(month: datetime) -> datetime:
    return (month - _DAY).replace(day=1)
