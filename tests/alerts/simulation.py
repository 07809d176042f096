"""Steady failures with a daily rhythm, judged minute by minute as the worker would."""

import math
import random
from collections import Counter
from itertools import accumulate, chain

from meterline_reports.alerts.baselines import (
    LEAST_SPIKE,
    PAST_DAYS,
    SPIKE_WINDOW,
    baseline,
    is_spike,
    windows_to_read,
)
from meterline_reports.alerts.incidents import QUIET
from meterline_store.clock import HOUR, MINUTE

DAY, WINDOW = 1440, SPIKE_WINDOW // MINUTE
RHYTHMS = {
    "wave": lambda minute: 1 + 0.8 * math.sin(2 * math.pi * minute / DAY),
    "office": lambda minute: 2.5 if 540 <= minute % DAY < 1050 and minute // DAY % 7 < 5 else 0.25,
}


class Traffic:
    """`rate` is about the mean number of events a minute; they come in clumps of mean `clump`."""

    def __init__(self, seed, rate, rhythm, clump, weeks):
        self._rng, self._rate, self._rhythm, self._clump = random.Random(seed), rate, rhythm, clump
        self.judged = range((PAST_DAYS + 1) * DAY, (PAST_DAYS + 1 + 7 * weeks) * DAY)
        self._counts = [self._draw(minute, 1) for minute in range(self.judged.stop + DAY)]
        self._totals = [0, *accumulate(self._counts)]

    def false_alerts(self):
        spikes = [minute * MINUTE for minute in self.judged if self._is_spike(minute, Counter())]
        return sum(at - last > QUIET for last, at in zip([-QUIET, *spikes], spikes, strict=False))

    def minutes_to_catch(self, factor=10, start=None):
        """Of a jump that begins then, or at any time of day; None if ten minutes are not enough."""
        start, extra = start or self._rng.choice(self.judged), Counter()
        for minute in range(start, start + 10):
            extra[minute] = self._draw(minute, factor - 1)
            if self._is_spike(minute + 1, extra):
                return minute + 1 - start
        return None

    def _is_spike(self, now, extra):
        def between(start, end):
            added = sum(count for minute, count in extra.items() if start <= minute < end)
            return self._totals[end] - self._totals[start] + added

        count = between(now - WINDOW, now)
        hour_before, past_days = windows_to_read(SPIKE_WINDOW, now * MINUTE)
        settled = hour_before.stop // MINUTE
        # Most minutes are not even twice the lowest that the baseline can be.
        lately = min(between(settled - WINDOW, settled), between(settled - 60, settled) / 12)
        if count < max(LEAST_SPIKE, 2 * lately):
            return False
        windows = {
            at: between(at // MINUTE, at // MINUTE + WINDOW)
            for at in chain(hour_before, *past_days)
        }
        starts = range((now - WINDOW - PAST_DAYS * DAY) // 60, settled // 60)
        hours = {n * HOUR: sum_ for n in starts if (sum_ := between(n * 60, n * 60 + 60))}
        return is_spike(count, baseline(hours, windows, SPIKE_WINDOW, now * MINUTE))

    def _draw(self, minute, factor):
        left, count = factor * self._rate * RHYTHMS[self._rhythm](minute) / self._clump, 0
        while (left := left - self._rng.expovariate(1)) > 0:
            count += 1
            while self._rng.random() > 1 / self._clump:
                count += 1
        return count
