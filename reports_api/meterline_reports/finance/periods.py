"""Calendar months and days in a time zone."""

import re
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from meterline_reports.windows import Window
from meterline_store.clock import DAY, to_ms

Period = Literal["month", "day"]


def period_at(ms: int, period: Period, tz: str) -> Window:
    """The month or day that holds this moment."""
    zone = ZoneInfo(tz)
    reach = (32 if period == "month" else 2) * DAY
    start, end, *_ = Window(ms, ms + reach, zone).period_starts(period)
    return Window(start, end, zone)


def check_month(month: str) -> str:
    if not re.fullmatch(r"20[0-9]{2}-(0[1-9]|1[0-2])", month):
        raise ValueError("must be a month of this century, such as 2026-12")
    return month


def month_window(month: str, tz: str) -> Window:
    middle = datetime.fromisoformat(f"{month}-15T00:00:00Z")
    return period_at(to_ms(middle), "month", tz)


def month_before(month: str) -> str:
    return f"{date.fromisoformat(f'{month}-01') - timedelta(1):%Y-%m}"
