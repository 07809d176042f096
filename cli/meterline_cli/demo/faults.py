"""How the demo's agents fail, and when."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ToolFault:
    agent: str
    tool: str
    error_class: str
    positions: tuple[tuple[int, int], ...]
    chance: float
    days: tuple[tuple[float, float], ...] = ((-math.inf, math.inf),)
    """The spans in which it happens, in days from the demo's first start."""

    def chance_on(self, day: float) -> float:
        return self.chance * any(start <= day < end for start, end in self.days)

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "category": "tool",
            "operation": f"managed_python.{self.tool}",
            "error_class": self.error_class,
            "frames": [{"line": line, "column": column} for line, column in self.positions],
        }


REGRESSED = ToolFault(
    "pricing-assistant", "quote_total", "KeyError", ((2, 27),), 0.3, ((-12, -4), (-1.5, math.inf))
)
RESOLVED = ToolFault(
    "invoice-reader", "parse_amount", "ValueError", ((9, 12),), 0.25, ((-math.inf, -2),)
)
IGNORED = ToolFault("market-research", "fetch_page", "UnicodeDecodeError", ((21, 16),), 0.08)

TOOL_FAULTS = (
    REGRESSED,
    RESOLVED,
    IGNORED,
    # The regressed issue, before an edit moved its line.
    ToolFault("pricing-assistant", "quote_total", "KeyError", ((4, 27),), 0.1, ((-40, -12),)),
    ToolFault("support-triage", "find_order", "TimeoutError", ((14, 12), (6, 16)), 0.06),
    ToolFault("docs-search", "rank_results", "IndexError", ((17, 20),), 0.3, ((-0.6, math.inf),)),
)

MODEL_FAULTS = {
    "openai": {
        "operation": "openai.responses",
        "error_class": "RateLimitError",
        "error_code": "rate_limit_exceeded",
        "http_status": 429,
    },
    "anthropic": {
        "operation": "anthropic.messages",
        "error_class": "OverloadedError",
        "error_code": "overloaded_error",
        "http_status": 529,
    },
}
