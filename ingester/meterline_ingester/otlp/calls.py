"""The billed call that a model span describes."""

from typing import Any

from meterline.labels import UNKNOWN
from meterline.providers.anthropic import refusal_is_billed
from meterline.providers.billed_call import (
    Usage,
    add,
    billed_call,
    carve,
    dollars_from_ticks,
    nested_tokens,
)
from meterline_ingester.otlp.attributes import UNREADABLE, Facts

# Each convention's names for a call to a model, and the current name of each.
_MODEL_OPERATIONS = {
    "chat": "chat",
    "llm": "chat",
    "generate_content": "generate_content",
    "text_completion": "text_completion",
    "completion": "text_completion",
    "embeddings": "embeddings",
    "embedding": "embeddings",
}


def model_operation(facts: Facts) -> str | None:
    """None unless the span is a call to a model. An agent's span may name one, and is not."""
    if "operation" in facts:
        return _MODEL_OPERATIONS.get(facts["operation"].lower())
    return "chat" if "model" in facts else None


def usage_fields(facts: Facts) -> dict[str, Any] | None:
    """A usage event's own fields, or None if the span is not a model's or counts nothing.

    Counts that cannot be read give an event that the validator rejects, so the gap is reported.
    """
    if not (
        ("input" in facts or "output" in facts or UNREADABLE in facts) and model_operation(facts)
    ):
        return None
    call = billed_call(
        facts.get("provider", UNKNOWN),
        facts.get("model", UNKNOWN),
        _usage(facts),
        facts.get("response_id"),
        facts.get("service_tier"),
    )
    if "ticks" in facts:
        call["cost"] = dollars_from_ticks(facts["ticks"])
    fields = {"type": "usage", "source": "otlp", "participant_name": facts.get("user"), **call}
    if UNREADABLE in facts:
        fields["usage"] = None
    return fields


def _usage(facts: Facts) -> Usage:
    count = facts.get
    refused = count("stop_reason") == "refusal"
    if refused and not refusal_is_billed(count("output"), count("refusal_category")):
        return {}
    usage = nested_tokens(
        count("input", 0),
        count("cache_read", 0),
        count("cache_write", 0),
        count("output", 0),
        count("reasoning", 0),
        count("total"),
    )
    cached_audio = count("cache_audio_read", 0)
    carve(usage, "cache_write_tokens", "cache_write_1h_tokens", count("cache_write_1h"))
    carve(usage, "cache_read_tokens", "cache_audio_read_tokens", cached_audio)
    carve(usage, "input_tokens", "input_audio_tokens", count("input_audio", 0) - cached_audio)
    carve(usage, "output_tokens", "output_audio_tokens", count("output_audio"))
    add(usage, "input_tokens", count("compaction_input"))
    add(usage, "output_tokens", count("compaction_output"))
    add(usage, "web_searches", count("web_searches"))
    return usage
