"""The allowlist: every attribute that is read. Nothing else leaves the decoder."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from meterline.twins import SPAN_ATTRIBUTE
from meterline.vocabulary import MAX_LABEL_LENGTH, MAX_QUANTITY

# Each fact with its spellings, most preferred first.
_LABELS = {
    "operation": (
        "gen_ai.operation.name",
        "openinference.span.kind",
        "llm.request.type",
        "traceloop.span.kind",
    ),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"),
    "model": (
        "gen_ai.response.model",
        "llm.response.model_name",
        "llm.model_name",
        "embedding.model_name",
        "gen_ai.request.model",
        "llm.request.model_name",
    ),
    "response_id": ("gen_ai.response.id",),
    "service_tier": (
        "openai.response.service_tier",
        "anthropic.response.service_tier",
        "gen_ai.openai.response.service_tier",
    ),
    "stop_reason": ("anthropic.message.stop_reason",),
    "refusal_category": ("anthropic.message.stop_details.category",),
    "agent_id": ("gen_ai.agent.id",),
    "agent_name": ("gen_ai.agent.name", "agent.name"),
    "agent_version": ("gen_ai.agent.version",),
    "session_id": ("gen_ai.conversation.id", "session.id", "anthropic.session.id"),
    "user": ("user.id", "enduser.id"),
    "service": ("service.name",),
    # Within a toolset, the anthropic SDK gives the tool's name as the model wrote it.
    "tool": ("anthropic.toolset.name", "gen_ai.tool.name", "tool.name"),
    "error_type": ("error.type",),
    "recorded_in": (SPAN_ATTRIBUTE,),
}
_COUNTS = {
    "input": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "total": ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total"),
    "cache_read": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
        "gen_ai.usage.cached_prompt_text_tokens",
        "gen_ai.usage.input_tokens.cached",
    ),
    "cache_write": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
        "gen_ai.usage.input_tokens.cache_write",
    ),
    "cache_write_1h": (
        "anthropic.usage.cache_creation.ephemeral_1h_input_tokens",
        "gen_ai.usage.details.ephemeral_1h_input_tokens",
    ),
    "reasoning": (
        "gen_ai.usage.reasoning.output_tokens",
        "gen_ai.usage.reasoning_tokens",
        "llm.usage.reasoning_tokens",
        "llm.token_count.completion_details.reasoning",
        "gen_ai.usage.output_tokens.reasoning",
    ),
    "input_audio": (
        "gen_ai.usage.details.input_audio_tokens",
        "llm.token_count.prompt_details.audio",
    ),
    "cache_audio_read": ("gen_ai.usage.details.cache_audio_read_tokens",),
    "output_audio": (
        "gen_ai.usage.details.output_audio_tokens",
        "llm.token_count.completion_details.audio",
    ),
    "compaction_input": ("anthropic.usage.compaction.input_tokens",),
    "compaction_output": ("anthropic.usage.compaction.output_tokens",),
    "web_searches": ("gen_ai.usage.details.web_search_requests",),
    "ticks": ("gen_ai.usage.cost_in_usd_ticks",),
    "attempt": ("pydantic_ai.model_request.attempt",),
    "http_status": ("http.response.status_code", "http.status_code"),
}
_FACT_OF = {key: fact for fact, keys in (_LABELS | _COUNTS).items() for key in keys}
_RANK = {key: -place for place, key in enumerate(_FACT_OF)}

ALLOWED = frozenset(_FACT_OF)
EXCEPTION_TYPE = "exception.type"
"""The only thing that is read from a span's events."""

UNREADABLE = "unreadable"
"""A fact that is set when some count is not a whole number within range."""

Facts = dict[str, Any]


class Span(NamedTuple):
    """Ids are lowercase hex. One that is not valid is empty."""

    trace_id: str
    span_id: str
    parent_id: str
    ended_ms: int
    facts: Facts
    resource: Facts
    failed: bool
    exception_type: str


def read_facts(attributes: Mapping[str, object]) -> Facts:
    """Allowed attributes by their meaning: labels as text within the limit, counts as integers."""
    facts: Facts = {}
    for key in sorted(attributes, key=_RANK.__getitem__):
        fact, value = _FACT_OF[key], attributes[key]
        if fact in _LABELS:
            if type(value) is int or (type(value) is str and value):
                facts[fact] = str(value)[:MAX_LABEL_LENGTH]
        elif (count := _count(value)) is not None and (count <= MAX_QUANTITY or fact == "ticks"):
            facts[fact] = count
        elif value is not None and fact != "http_status":
            facts[UNREADABLE] = True
    return facts


def _count(value: object) -> int | None:
    if type(value) is int:
        return value if value >= 0 else None
    if type(value) is float:
        return _count(int(value)) if value.is_integer() else None
    if type(value) is str and value.isdecimal() and len(value) < 20:
        return int(value)
    return None
