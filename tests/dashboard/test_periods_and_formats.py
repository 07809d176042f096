from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meterline_reports.dashboard import formats
from meterline_reports.dashboard.periods import RANGES, Period

BERLIN = ZoneInfo("Europe/Berlin")


@given(
    st.sampled_from(list(RANGES)),
    st.integers(1_600_000_000, 2_000_000_000),
    st.sampled_from(["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Santiago"]),
)
def test_the_period_before_never_overlaps_the_range(name, seconds, zone):
    now = datetime.fromtimestamp(seconds, ZoneInfo(zone))
    period = Period.named(name, now)
    times = [period.earlier_start, period.earlier_end, period.start, period.end, now]
    assert times == sorted(times, key=datetime.timestamp)


def test_24_hours_are_compared_with_24_others_when_the_clocks_go_forward():
    period = Period.named("1d", datetime(2026, 3, 29, 12, 30, tzinfo=BERLIN))
    assert period.end.astimezone(UTC) - period.start == timedelta(hours=23.5)
    assert period.earlier_end.astimezone(UTC) - period.earlier_start == timedelta(hours=23.5)


@pytest.mark.parametrize(("today", "until"), [(10, (2, 10, 12)), (31, (3, 1, 0))])
def test_this_month_is_compared_with_as_much_of_the_last(today, until):
    period = Period.named("month", datetime(2026, 3, today, 12, tzinfo=BERLIN))
    assert period.earlier_start == datetime(2026, 2, 1, tzinfo=BERLIN)
    assert period.earlier_end == datetime(2026, *until, tzinfo=BERLIN)


@pytest.mark.parametrize(
    ("amount", "rounded", "exact"),
    [
        ("0", "$0.00", "$0.00"),
        ("1234.565", "$1,234.57", "$1,234.565"),
        ("0.0037354", "$0.0037", "$0.0037354"),
        ("0.000000000001", "$0.000000000001", "$0.000000000001"),
        ("-2.5", "-$2.50", "-$2.50"),
        ("1" + "0" * 26, f"${10**26:,}.00", f"${10**26:,}.00"),
    ],
)
def test_no_amount_is_rounded_to_nothing(amount, rounded, exact):
    assert (formats.money(amount), formats.exact(amount)) == (rounded, exact)
