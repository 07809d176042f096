"""How usage types relate to one another."""

STATED = "stated"
SURCHARGE = "llm_proxy_surcharge"
REQUEST_FEE = "request_fee"
MONEY_ONLY = frozenset({STATED, SURCHARGE, REQUEST_FEE})
"""Lines of a call that have a cost and no quantity. No event may use them as usage types."""

PART_OF: dict[str, tuple[str, ...]] = {
    "cache_read_tokens": ("input_tokens",),
    "cache_write_tokens": ("input_tokens",),
    "cache_write_5m_tokens": ("cache_write_tokens", "input_tokens"),
    "input_tool_tokens": ("input_tokens",),
    "reasoning_tokens": ("output_tokens",),
    "output_citation_tokens": ("output_tokens",),
    "input_audio_seconds": ("audio_seconds",),
    "output_audio_seconds": ("audio_seconds",),
}
"""Whose rate a type takes, nearest first, when it has none of its own.

Long-lived cache writes are absent on purpose: they cost more than the writes they are part of.
"""
for _medium in ("text", "audio", "image", "video"):
    _input = f"input_{_medium}_tokens"
    PART_OF[_input] = ("input_tokens",)
    PART_OF[f"output_{_medium}_tokens"] = ("output_tokens",)
    for _action in ("read", "write"):
        _cached = f"cache_{_action}_tokens"
        PART_OF[f"cache_{_medium}_{_action}_tokens"] = (_cached, _input, "input_tokens")

PROMPT_TYPES = frozenset(
    {"input_tokens", "cache_write_1h_tokens", "cache_write_12h_tokens"}
    | {usage_type for usage_type, wholes in PART_OF.items() if "input_tokens" in wholes}
)
"""What counts towards a long-context threshold."""

BUILT_IN_TYPES = PROMPT_TYPES | {*PART_OF, "output_tokens", "web_searches", "runtime_seconds"}
"""Any other name may be a user's own type, or a misspelling."""


def is_tokens(usage_type: str) -> bool:
    return usage_type.endswith("_tokens")


def uncached_type(usage_type: str) -> str | None:
    """What tokens that were read from or written to a cache would have been without one."""
    if not (usage_type in PROMPT_TYPES and usage_type.startswith("cache_")):
        return None
    wholes = PART_OF.get(usage_type, ())
    return next((whole for whole in wholes if whole.startswith("input_")), "input_tokens")
