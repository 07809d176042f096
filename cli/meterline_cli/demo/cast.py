"""The demo's agents and users, and what a call of theirs looks like."""

import random
from dataclasses import dataclass

PROJECT = "demo"


@dataclass(frozen=True)
class Agent:
    id: str
    name: str
    team: str
    provider: str
    model: str
    sessions_an_hour: float
    prompt_tokens: int
    room: str | None = None
    guarded: bool = False


AGENTS = (
    Agent("agt_7f3a", "support-triage", "support", "anthropic", "claude-sonnet-5-6", 2, 48_000,
          room="help-desk", guarded=True),
    Agent("agt_19c2", "pricing-assistant", "sales", "openai", "gpt-6.1-sol", 1.3, 36_000,
          room="deal-desk", guarded=True),
    Agent("agt_b604", "contract-review", "legal", "anthropic", "claude-opus-5-6", 0.5, 150_000),
    Agent("agt_52de", "market-research", "sales", "x-ai", "grok-4.7", 0.5, 70_000),
    Agent("agt_e871", "docs-search", "product", "google", "gemini-2.5-flash", 1.2, 24_000,
          room="docs"),
    Agent("agt_c3f8", "lead-scoring", "sales", "in-house", "lead-scorer-3", 0.4, 60_000),
    Agent("agt_0ad9", "invoice-reader", "finance", "in-house", "invoice-ocr-2", 0.3, 4_000),
)  # fmt: skip

USERS = tuple(f"user{number:02}@example.com" for number in range(1, 41))
GUARDRAIL = "no_personal_data"
GUARDRAIL_MODEL = "gpt-6-luna"

QUOTE_TOOL = """\
def quote_total(order, prices):
    return order["qty"] * prices[order["sku"]]
"""


def any_participant(rng: random.Random, agent: Agent) -> tuple[str | None, bool]:
    """A name, and whether the participant is anonymous. Each agent has its own regulars."""
    roll = rng.random()
    if roll < 0.1:
        return None, roll < 0.06
    return USERS[int(len(USERS) * rng.random() ** 2.5) - 5 * AGENTS.index(agent)], False


def any_usage(rng: random.Random, agent: Agent, *, first: bool) -> dict[str, int]:
    prompt = int(agent.prompt_tokens * rng.uniform(0.5, 1.5))
    usage = {"input_tokens": prompt, "output_tokens": rng.randint(80, 1200)}
    if agent.provider != "in-house":
        fresh = usage["input_tokens"] = rng.randint(100, prompt // 4)
        if not first:
            usage["cache_read_tokens"] = prompt - fresh
        elif agent.provider == "anthropic":
            usage["cache_write_tokens"] = prompt - fresh
        else:
            usage["input_tokens"] = prompt
        if rng.random() < 0.4:
            usage["reasoning_tokens"] = rng.randint(200, 2500)
    return usage
