"""Seeded traffic, shaped as the exporter sends it: ids, response ids and annotations included."""

import base64
import itertools
import random
from datetime import UTC, datetime, timedelta

import orjson

PROJECT = "bench"
AGENTS, USERS, ISSUES = 200, 20_000, 5000
CALLS_A_SESSION = 20
TEAMS = ["sales", "support", "finance", "legal", "research", "platform", "growth", "people"]
MODELS = [
    ("openai", "gpt-6.1-sol"),
    ("openai", "gpt-5-mini"),
    ("anthropic", "claude-sonnet-4-5"),
    ("anthropic", "claude-haiku-4-5"),
    ("google", "gemini-2.5-flash"),
]
_OPEN_SESSIONS = 50
_OUTCOMES = ["failed"] * 5 + ["retry"] * 2 + ["recovered", "rejected", "passed_on_error"]
_JSON_LINE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


class Traffic:
    def __init__(self, seed, project=PROJECT):
        self.rng, self.project = random.Random(seed), project
        self._senders = [self.rng.randbytes(10).hex() for _ in range(20)]
        self._counters = [itertools.count() for _ in self._senders]
        self._sessions = [self._session() for _ in range(_OPEN_SESSIONS)]

    def calls(self, count, length=timedelta(seconds=1), end=None):
        """JSON lines, evenly spread over a time that ends now."""
        rng = self.rng
        for at in _times(count, length, end):
            sender, labels, (provider, model), annotations = self._next_turn()
            usage = {"input_tokens": int(rng.expovariate(1 / 900)) + 5}
            if rng.random() < 0.1:
                annotations = annotations | {
                    "guardrail.name": "pii",
                    "guardrail.stage": "output",
                    "guardrail.attempt": "1",
                }
                provider, model = MODELS[1]
            elif rng.random() < 0.7:
                usage["cache_read_tokens"] = 128 * int(rng.expovariate(1 / 80) + 8)
            usage["output_tokens"] = int(rng.expovariate(1 / 300)) + 1
            call = {
                "provider": provider,
                "model": model,
                "usage": usage,
                "response_id": "msg_" + base64.urlsafe_b64encode(rng.randbytes(18)).decode(),
                "annotations": annotations,
            }
            yield self._line("usage", sender, at, labels | call)

    def failures(self, count, length=timedelta(seconds=1), end=None):
        rng = self.rng
        for at in _times(count, length, end):
            issue = self._skewed(ISSUES)
            agent = issue % AGENTS if rng.random() < 0.7 else (issue + self._skewed(20)) % AGENTS
            facts = {
                "session_id": self._next_turn()[1]["session_id"],
                "category": "tool",
                "operation": f"managed_python.tool_{issue % 500}",
                "outcome": rng.choice(_OUTCOMES),
                "error_class": "KeyError",
                "frames": [{"line": 1 + issue // 500, "column": 9}],
            }
            yield self._line("failure", 0, at, _agent(agent) | facts)

    def minutes(self, count, length=timedelta(seconds=1), end=None):
        for at in _times(count, length, end):
            sender, labels, _, _ = self._next_turn()
            in_room = {"room": f"room-{sender}", "participant_name": labels["participant_name"]}
            of_agent = {"agent_id": labels["agent_id"], "agent_name": labels["agent_name"]}
            yield self._line("activity", sender, at, self.rng.choice([in_room, of_agent]))

    def _skewed(self, count):
        """Every value occurs; the first tenth of them makes up a third."""
        return int(self.rng.random() ** 2 * count)

    def _session(self):
        """A user has five usual agents, and now and then goes to any other."""
        rng, user = self.rng, self._skewed(USERS)
        usual = int(random.Random(user * 5 + rng.randrange(5)).random() ** 2 * AGENTS)
        agent = usual if rng.random() < 0.9 else self._skewed(AGENTS)
        labels = _agent(agent) | {
            "session_id": rng.randbytes(16).hex(),
            "participant_name": f"user{user}@example.com",
        }
        annotations = {"team": TEAMS[user % len(TEAMS)], "env": "prod", "region": f"r{agent % 3}"}
        return agent % len(self._senders), labels, MODELS[agent % len(MODELS)], annotations

    def _next_turn(self):
        place = self.rng.randrange(_OPEN_SESSIONS)
        if self.rng.random() < 1 / CALLS_A_SESSION:
            self._sessions[place] = self._session()
        return self._sessions[place]

    def _line(self, kind, sender, at, fields):
        event_id = f"{self._senders[sender]}-{next(self._counters[sender]):x}"
        event = {"type": kind, "event_id": event_id, "timestamp": at, "project_id": self.project}
        return orjson.dumps(event | fields, option=_JSON_LINE)


def batches(lines, size):
    while batch := b"".join(itertools.islice(lines, size)):
        yield batch


def _agent(number):
    return {"agent_id": f"agent-{number}", "agent_name": f"Agent {number}", "agent_version": "3"}


def _times(count, length, end):
    start = (end or datetime.now(UTC)) - length
    return (start + length * (n / count) for n in range(count))
