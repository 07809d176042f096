"""A report's window of time, and its periods in a time zone."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from meterline_reports.errors import RefusalError
from meterline_store.clock import HOUR, QUARTER, floor, from_ms, now_ms, to_ms

Interval = Literal["hour", "day", "week", "month"]

MAX_PERIODS = 10_000
_YEARS = range(1971, 2100)
_zones = functools.cache(available_timezones)


def _check_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("must be an IANA time zone, such as Europe/Berlin")
    return name


def _check_time(text: str) -> str:
    try:
        year = datetime.fromisoformat(text).year
    except ValueError:
        raise ValueError(
            "must be an ISO 8601 date or time, such as 2027-01-02T10:00:00Z "
            "(in a URL, write + as %2B)"
        ) from None
    if year not in _YEARS:
        raise ValueError(f"must be in the years {_YEARS[0]} to {_YEARS[-1]}")
    return text


Zone = Annotated[str, AfterValidator(_check_zone)]
IsoTime = Annotated[str, AfterValidator(_check_time)]


@dataclass(frozen=True)
class Window:
    """Milliseconds since 1970. The end is exclusive."""

    start: int
    end: int
    zone: ZoneInfo

    def local(self, ms: int) -> datetime:
        return from_ms(ms).astimezone(self.zone)

    def period_starts(self, interval: Interval) -> list[int]:
        """Every period that the window touches. The first may begin before the window does."""
        starts = self._hours() if interval == "hour" else self._dates(interval)
        touched = takewhile(lambda at: at < self.end or at <= self.start, starts)
        found = sorted(set(islice(touched, MAX_PERIODS + 1)))
        if len(found) > MAX_PERIODS:
            raise RefusalError(
                f"interval: the window holds more than {MAX_PERIODS:,} periods; "
                "use a longer interval or a shorter window"
            )
        return found

    def edges(self, period_starts: list[int]) -> list[int]:
        """The window, cut where each period begins."""
        return [self.start, *period_starts[1:], self.end]

    def _hours(self) -> Iterator[int]:
        at = floor(self.start, QUARTER)
        while self.local(at).minute >= 15:
            at -= QUARTER
        while True:
            yield at
            at += HOUR
            # Some zones move their clocks by half an hour.
            while self.local(at).minute >= 15:
                at += QUARTER

    def _dates(self, interval: Interval) -> Iterator[int]:
        day = self.local(self.start).date()
        if interval == "week":
            day -= timedelta(day.weekday())
        elif interval == "month":
            day = day.replace(day=1)
        while True:
            yield to_ms(datetime.combine(day, time(), self.zone))
            day = _following(day, interval)


def _following(day: date, interval: Interval) -> date:
    if interval == "month":
        return (day + timedelta(31)).replace(day=1)
    return day + timedelta(7 if interval == "week" else 1)


class WindowQuery(BaseModel):
    # A misspelled filter that was ignored would give a wrong figure with no sign of it.
    model_config = ConfigDict(extra="forbid")

    start: IsoTime | None = Field(None, description="ISO 8601; without an offset, read in `tz`")
    end: IsoTime | None = Field(None, description="Exclusive; by default, now")
    tz: Zone = Field("UTC", description="An IANA time zone")

    def window(self, default_length: int) -> Window:
        zone = ZoneInfo(self.tz)
        end = _read(self.end, zone) if self.end else now_ms() + 1
        start = _read(self.start, zone) if self.start else max(end - default_length, 0)
        if start > end:
            raise RefusalError("start: must not be after end")
        return Window(start, end, zone)


def _read(text: str, zone: ZoneInfo) -> int:
    moment = datetime.fromisoformat(text)
    return to_ms(moment if moment.tzinfo else moment.replace(tzinfo=zone))
