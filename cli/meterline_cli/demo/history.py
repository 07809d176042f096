"""Example history. An hour always gives the same events, so loading it twice adds nothing."""

import math
import random
from collections.abc import Iterator
from typing import Any

import orjson

from meterline_cli.demo.cast import (
    AGENTS,
    GUARDRAIL,
    GUARDRAIL_MODEL,
    PROJECT,
    Agent,
    any_participant,
    any_usage,
)
from meterline_cli.demo.faults import MODEL_FAULTS, TOOL_FAULTS
from meterline_store.clock import DAY, HOUR, MINUTE, floor, from_ms

DAYS = 62
"""A month, and the month before to compare it with."""

Event = dict[str, Any]

_CHECK = {"name": GUARDRAIL, "stage": "output", "attempt": 1}
_TIMEOUT = {"category": "guardrail", "operation": GUARDRAIL, "error_class": "APITimeoutError"}


def history(began: int, since: int, now: int) -> bytes:
    """JSON Lines, for the hours from `since` to `now`. `began` is the demo's first start."""
    lines = []
    for hour in range(floor(max(since, now - DAYS * DAY), HOUR), now, HOUR):
        for number, (at, event) in enumerate(_hour(hour, began)):
            if at < now:
                identity = {
                    "event_id": f"evt_{hour // HOUR:x}{number:04x}",
                    "timestamp": from_ms(at),
                }
                lines.append(orjson.dumps(event | identity | {"project_id": PROJECT}))
    return b"\n".join(lines)


def _hour(hour: int, began: int) -> Iterator[tuple[int, Event]]:
    rng, clock = random.Random(hour), from_ms(hour)
    rhythm = (1.2 - math.cos((clock.hour - 2) * math.pi / 12)) * (0.4 if clock.weekday() > 4 else 1)
    day = (hour - began) / DAY
    rhythm *= 1 + min(day, 0) / 180
    trouble = 12 if rng.random() < 0.03 else 1
    for agent in AGENTS:
        labels = {"agent_id": agent.id, "agent_name": agent.name}
        labels["agent_version"] = f"{clock:%G.%V}"
        minutes: set[int] = set()
        for _ in range(int(agent.sessions_an_hour * rhythm + rng.random())):
            session = labels | {"session_id": f"ses_{rng.getrandbits(48):012x}"}
            for at, event in _session(rng, agent, hour + rng.randrange(55 * MINUTE), day, trouble):
                minutes.add(floor(at, MINUTE))
                yield at, session | event
        for minute in sorted(minutes):
            yield minute, labels | {"type": "activity"}


def _session(
    rng: random.Random, agent: Agent, at: int, day: float, trouble: int
) -> Iterator[tuple[int, Event]]:
    name, anonymous = any_participant(rng, agent)
    who: Event = {"participant_name": name, "anonymous": anonymous, "room": agent.room}
    model, team = {"provider": agent.provider, "model": agent.model}, {"team": agent.team}
    minutes = set()
    for turn in range(rng.randint(1, 5)):
        at += rng.randrange(5_000, 50_000)
        minutes.add(floor(at, MINUTE))
        if agent.provider in MODEL_FAULTS and rng.random() < 0.02 * trouble:
            fault = {"type": "failure", "category": "llm"} | model | MODEL_FAULTS[agent.provider]
            yield at - 2000, fault | {"outcome": "retry"}
            yield at, fault | {"outcome": "recovered" if rng.random() < 0.8 else "failed"}
        usage = any_usage(rng, agent, first=turn == 0)
        yield at, {"type": "usage", "usage": usage, "annotations": team} | model | who
        for tool in TOOL_FAULTS:
            if tool.agent == agent.name and rng.random() < tool.chance_on(day):
                yield at + 300, {"type": "failure", "outcome": "failed"} | tool.facts
        if agent.guarded:
            yield from ((at + 900, each) for each in _check(rng, who, team, trouble))
    if agent.room and name:
        yield from ((minute, {"type": "activity"} | who) for minute in sorted(minutes))


def _check(rng: random.Random, who: Event, team: dict[str, str], trouble: int) -> Iterator[Event]:
    attempts, roll = 1, rng.random()
    failure = {"type": "failure", "guardrail": _CHECK}
    if roll < 0.01 * trouble:
        attempts, ending = 2, "recovered" if rng.random() < 0.7 else "passed_on_error"
        yield failure | _TIMEOUT | {"outcome": "retry"}
        yield failure | _TIMEOUT | {"outcome": ending, "guardrail": _CHECK | {"attempt": 2}}
    elif roll > 0.96:
        yield failure | {"category": "guardrail", "operation": GUARDRAIL, "outcome": "rejected"}
    for attempt in range(1, attempts + 1):
        notes = {f"guardrail.{k}": str(v) for k, v in (_CHECK | {"attempt": attempt}).items()}
        yield who | {
            "type": "usage",
            "provider": "openai",
            "model": GUARDRAIL_MODEL,
            "usage": {"input_tokens": rng.randint(2000, 9000), "output_tokens": 12},
            "annotations": team | notes,
        }
