"""An agent's process: sends its share of the events, and after a kill repeats its last chunk."""

import random
import sys
import time
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from meterline import Exporter

PROJECT = "chaos"
CHUNK = 2500
SENDERS = 2
_DOLLARS_A_MILLION = {"input_tokens": 2, "output_tokens": 10}


def chunk(seed, number, end):
    """Each chunk is an agent of its own, so that one counted twice cannot hide behind a gap."""
    rng = random.Random(f"{seed}/{number}")
    start = end - timedelta(hours=rng.uniform(2, 72))
    for place in range(CHUNK):
        event = {
            "event_id": f"{number}-{place}",
            "timestamp": (start + timedelta(seconds=rng.randrange(7200))).isoformat(),
            "agent_id": f"chunk-{number}",
        }
        if place % 10:
            usage = {name: rng.randrange(1, 9000) for name in _DOLLARS_A_MILLION}
            call = {"provider": "openai", "model": "gpt-6.1-sol", "usage": usage}
            yield event | {"type": "usage"} | call
        else:
            facts = {"category": "tool", "operation": f"chunk-{number}", "outcome": "failed"}
            yield event | {"type": "failure"} | facts


def totals(seed, chunks, end):
    """By agent and figure."""
    sums = Counter()
    for number in range(chunks):
        for event in chunk(seed, number, end):
            agent = event["agent_id"]
            sums[agent, "calls" if event["type"] == "usage" else "failures"] += 1
            for name, tokens in event.get("usage", {}).items():
                sums[agent, "total_tokens"] += tokens
                sums[agent, "cost"] += Decimal(tokens * _DOLLARS_A_MILLION[name]) / 10**6
    return sums


def send(seed, numbers, end, folder):
    """Sends a chunk once `folder` holds its go-ahead, and one in five twice."""
    with Exporter(PROJECT) as exporter:
        for number in numbers:
            if (folder / f"done-{number}").exists():
                continue
            while not (folder / f"go-{number}").exists():
                time.sleep(0.05)
            for _ in range(1 + (number % 5 == 0)):
                for event in chunk(seed, number, end):
                    exporter.record_event(event)
                while not exporter.flush(5):
                    pass
            (folder / f"done-{number}").touch()


if __name__ == "__main__":
    seed, first, chunks = map(int, sys.argv[1:4])
    send(
        seed, range(first, chunks, SENDERS), datetime.fromisoformat(sys.argv[4]), Path(sys.argv[5])
    )
