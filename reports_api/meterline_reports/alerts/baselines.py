"""Judges a figure against its own past. There is no I/O here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from meterline_pricing.money import PICO
from meterline_store.clock import DAY, HOUR, MINUTE, QUARTER, floor

PAST_DAYS = 7
SPIKE_WINDOW, SPEND_WINDOW, SILENCE = 5 * MINUTE, QUARTER, QUARTER

LEAST_SPIKE = 10
LEAST_SPEND = PICO
_LEAST_SPIKE_WITH_NO_PAST = 100
_SPIKE_RATIO, _SPEND_RATIO = 4, 5
_SIGMAS = 4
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


def baseline(
    hours: Mapping[int, int], recent: Sequence[int], window: int, now: int
) -> Baseline | None:
    """None if the figure is too young to have one.

    `hours` has the past week's sums by the hour's start, and may leave out those that are empty.
    `recent` has a sum for each window of the hour before the one that is being judged.
    """
    if not any(at < now - 2 * HOUR for at in hours):
        recent = recent[next((n for n, sum_ in enumerate(recent) if sum_), len(recent)) :]
        if len(recent) < 2:
            return None
    lately = fmean(recent) * HOUR / window
    return Baseline(
        usual=max(lately, _hour_by_rhythm(hours, lately, window, now)) * window / HOUR,
        burstiness=_burstiness(hours, now),
        busy_hour=sorted([0, 0, 0, *hours.values()])[-3],
    )


def _hour_by_rhythm(hours: Mapping[int, int], lately: float, window: int, now: int) -> float:
    """What earlier days predict for this hour. `lately` is the sum of the hour before."""

    def level(at: int) -> int:
        # Looking a little ahead lets the day begin early.
        return max(hours.get(floor(at + ahead, HOUR), 0) for ahead in (-window, QUARTER))

    def scaled(at: int) -> float:
        # A day that was busier than today by then, as a weekday is to a Sunday, counts for less.
        before = hours.get(floor(at - window - HOUR, HOUR), 0)
        return level(at) * (lately / before if before > lately else 1)

    days = sorted(scaled(now - ago * DAY) for ago in range(1, PAST_DAYS + 1))
    # The highest day is left out, if there are others, so that one incident hides no other.
    typical = days[-2] if min(hours, default=now) < now - 2 * DAY else days[-1]
    return max(typical, level(now - 7 * DAY))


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
