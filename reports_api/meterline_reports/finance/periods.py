"""Calendar months and days in a time zone."""

from typing import Literal
from zoneinfo import ZoneInfo

from meterline_reports.windows import Window
from meterline_store.clock import DAY

Period = Literal["month", "day"]


def period_at(ms: int, period: Period, tz: str) -> Window:
    """The month or day that holds this moment."""
    zone = ZoneInfo(tz)
    reach = (32 if period == "month" else 2) * DAY
    start, end, *_ = Window(ms, ms + reach, zone).period_starts(period)
    return Window(start, end, zone)
