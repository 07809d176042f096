"""Judges a figure against its own past. There is no I/O here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from statistics import fmean, median

from meterline_pricing.money import PICO
from meterline_store.clock import DAY, HOUR, MINUTE, QUARTER, floor

PAST_DAYS = 7
SPIKE_WINDOW, SPEND_WINDOW, SILENCE = 5 * MINUTE, QUARTER, QUARTER

LEAST_SPIKE = 10
LEAST_SPEND = PICO
_LEAST_SPIKE_WITH_NO_PAST = 100
_SPIKE_RATIO, _SPEND_RATIO = 4, 5
_SIGMAS = 3.5
_MOST_BURSTINESS = 8
_LEAST_MISSED = 25


@dataclass(frozen=True)
class Baseline:
    usual: float
    """In one window, at this time of day."""
    burstiness: float
    """A count's variance over its mean: 1 if events come singly, and more if in clumps."""
    busy_hour: float
    """The week's third busiest."""


def windows_to_read(window: int, now: int) -> tuple[range, list[range]]:
    """Where windows begin: in the hour before the judged one, and around it on each past day."""
    settled = floor(now - window, window)
    # The third looks a little ahead, which lets the day begin early.
    days = (settled - ago * DAY for ago in range(1, PAST_DAYS + 1))
    return range(settled - HOUR, settled, window), [
        range(at, at + 3 * window, window) for at in days
    ]


def baseline(
    hours: Mapping[int, int], windows: Mapping[int, int], window: int, now: int
) -> Baseline | None:
    """None if the figure is too young to have one.

    `hours` has the past week's sums and `windows` those of `windows_to_read`, each by its start.
    Empty ones may be left out.
    """
    hour_before, past_days = windows_to_read(window, now)
    recent = [windows.get(at, 0) for at in hour_before]
    if not any(at < now - 2 * HOUR for at in hours):
        recent = list(dropwhile(lambda sum_: not sum_, recent))
        if len(recent) < 2:
            return None
    return Baseline(
        usual=_usual(hours, windows, recent, past_days, now),
        burstiness=_burstiness(hours, now),
        busy_hour=sorted([0, 0, 0, *hours.values()])[-3],
    )


def _usual(
    hours: Mapping[int, int],
    windows: Mapping[int, int],
    recent: Sequence[int],
    past_days: Sequence[range],
    now: int,
) -> float:
    """The highest of what the hour before, the day a week ago and a typical day predict."""
    lately, share, age = fmean(recent), past_days[0].step / HOUR, now - min(hours, default=now)
    levels = [
        _level(max(hours.get(floor(at, HOUR), 0) for at in day) * share, day, windows)
        for day in past_days
    ]
    befores = [hours.get(floor(day.start - HOUR, HOUR), 0) * share for day in past_days]
    # The hour before stops counting once a peak has ended, today as on earlier days.
    fall = sum(levels) / sum(befores) if any(befores) else 1
    usual = max(min(lately, max(recent[-1], lately * fall)), levels[-1])
    # A day that was busier than today by then, as a weekday is to a Sunday, counts for less.
    days = sorted(
        level * (lately / before if before > lately else 1)
        for level, before in zip(levels, befores, strict=True)
    )
    # The highest day is left out, if there are others, so that one incident hides no other.
    typical = days[-2] if age > 2 * DAY else days[-1]
    # Once this day of the week is known, a peak that it does not have hides nothing on it.
    return max(usual, min(typical, 2 * usual) if age >= PAST_DAYS * DAY else typical)


def _level(by_hour: float, day: range, windows: Mapping[int, int]) -> float:
    """An hour's mean is the steadier guide, but blurs the edge of a peak and a short daily job."""
    highest = max(windows.get(at, 0) for at in day)
    return min(max(by_hour, highest / 2), highest)


def _burstiness(hours: Mapping[int, int], now: int) -> float:
    """From how far an hour is from the same hour of the day before, in square roots."""
    first = min(hours, default=now) + DAY
    pairs = [(hours.get(at, 0), hours.get(at - DAY, 0)) for at in range(first, now - HOUR, HOUR)]
    gaps = [abs(math.sqrt(one) - math.sqrt(other)) for one, other in pairs if one or other]
    # Half of the gaps between the roots of two equal Poisson counts are below this.
    return min(max((median(gaps or [0]) / 0.477) ** 2, 1), _MOST_BURSTINESS)


def is_spike(count: int, past: Baseline | None) -> bool:
    """Several times the usual, and too far above it to be chance."""
    if past is None:
        return count >= _LEAST_SPIKE_WITH_NO_PAST
    # The square root of a count has a deviation of a half, whatever its mean.
    sigmas = 2 * (math.sqrt(count) - math.sqrt(past.usual)) / math.sqrt(past.burstiness)
    return count >= max(LEAST_SPIKE, _SPIKE_RATIO * past.usual) and sigmas >= _SIGMAS


def is_spend_jump(spent: int, past: Baseline | None) -> bool:
    """Several times the usual, and more than an agent that works in bursts spends in one."""
    return past is not None and spent >= max(
        LEAST_SPEND, _SPEND_RATIO * past.usual, 1.5 * past.busy_hour
    )


def is_silence(hour_before: int, past_days: Sequence[int]) -> bool:
    """Whether a project that has stopped would normally have gone on.

    `past_days` has its events at this time on each earlier day of its life, yesterday first.
    """
    expected = [hour_before * SILENCE / HOUR, *past_days[PAST_DAYS - 1 :]]
    if past_days:
        expected.append(median(past_days))
    return min(expected) >= _LEAST_MISSED
