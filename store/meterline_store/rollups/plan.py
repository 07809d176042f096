"""Decides which builds and which raw rows together cover a window exactly once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from meterline_store.clock import floor
from meterline_store.datasets import Level
from meterline_store.rollups.slots import GRAINS, slot
from meterline_store.rollups.stamps import Stamps

Span = tuple[int, int]
Builds = Mapping[int, tuple[int, int]]
"""Each slot's latest build and the stamp that it was made from."""

_MAX_RAW_SPANS = 64


@dataclass(frozen=True)
class Plan:
    builds: list[int]
    raw: list[Span]


def plan(edges: Sequence[int], levels: Mapping[int, Level], stamps: Stamps, builds: Builds) -> Plan:
    """Covers `edges[0]` to `edges[-1]`, with no build that crosses an edge between.

    `levels` are those that can answer, best first.
    """
    chosen: list[tuple[int, int]] = []
    raw: list[Span] = []
    for at, end in pairwise(edges):
        while at < end:
            build, until = _next_piece(at, end, levels, stamps, builds)
            if build is not None:
                chosen.append((at, build))
            elif stamps.rows(at, until):
                follows_raw = raw and (not chosen or chosen[-1][0] < raw[-1][0])
                raw.append((raw.pop()[0] if follows_raw else at, until))
            at = until
    if len(raw) > _MAX_RAW_SPANS:
        raw = _close_shortest_gaps(raw)
        chosen = [(at, b) for at, b in chosen if not any(lo <= at < hi for lo, hi in raw)]
    return Plan([build for _, build in chosen], raw)


def _next_piece(
    at: int, end: int, levels: Mapping[int, Level], stamps: Stamps, builds: Builds
) -> tuple[int | None, int]:
    """The longest current build from `at`, if there is one, and where this piece ends."""
    step = stamps.step(at)
    for grain in reversed(GRAINS):
        until = at + grain
        if grain < step or at % grain or until > end:
            continue
        if not stamps.rows(at, until):
            return None, until
        for index, level in levels.items():
            if grain in level.grains or at >= stamps.recent:
                build, stamp = builds.get(slot(index, grain, at), (None, None))
                if build is not None and stamp == stamps.stamp(at, until):
                    return build, until
    return None, min(end, floor(at, step) + step)


def _close_shortest_gaps(spans: list[Span]) -> list[Span]:
    gaps = [(before[1], after[0]) for before, after in pairwise(spans)]
    kept = sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[: _MAX_RAW_SPANS - 1])
    bounds = [spans[0][0], *(bound for gap in kept for bound in gap), spans[-1][1]]
    return list(zip(bounds[::2], bounds[1::2], strict=True))
