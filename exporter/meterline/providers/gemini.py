"""Gemini's generateContent, as the REST API spells it and as the SDK does."""

from typing import NamedTuple

from meterline.providers.billed_call import BilledCall, Usage, billed_call, carve, disjoint_tokens
from meterline.providers.fields import Fields, fields


class _Names(NamedTuple):
    usage_metadata: str
    model_version: str
    response_id: str
    service_tier: str
    traffic_type: str
    prompt_token_count: str
    tool_use_prompt_token_count: str
    cached_content_token_count: str
    candidates_token_count: str
    thoughts_token_count: str
    prompt_tokens_details: str
    tool_use_prompt_tokens_details: str
    cache_tokens_details: str
    candidates_tokens_details: str
    token_count: str


_SDK = _Names(*_Names._fields)
_REST = _Names(*(name[0] + name.title().replace("_", "")[1:] for name in _SDK))

# The pages of a document are billed as images.
_MEDIA = {"AUDIO": "audio", "IMAGE": "image", "DOCUMENT": "image", "VIDEO": "video"}


def read_generation(body: Fields, provider: str, model: str | None) -> list[BilledCall] | None:
    """None without a prompt count. The prompt includes the cache; tools and thoughts are extra."""
    names = _REST if body.get(_REST.usage_metadata) else _SDK
    counts = fields(body.get(names.usage_metadata))
    if (prompt := counts.get(names.prompt_token_count)) is None:
        return None
    cached = counts.get(names.cached_content_token_count) or 0
    usage = disjoint_tokens(
        prompt - cached + (counts.get(names.tool_use_prompt_token_count) or 0),
        cached,
        0,
        counts.get(names.candidates_token_count) or 0,
        counts.get(names.thoughts_token_count) or 0,
    )

    def media(*details: str) -> Usage:
        found: Usage = {}
        for name in details:
            for entry in map(fields, counts.get(name) or ()):
                if medium := _MEDIA.get(entry.get("modality")):
                    found[medium] = found.get(medium, 0) + (entry.get(names.token_count) or 0)
        return found

    from_cache = media(names.cache_tokens_details) if cached else {}
    for medium, tokens in from_cache.items():
        carve(usage, "cache_read_tokens", f"cache_{medium}_read_tokens", tokens)
    sent = media(names.prompt_tokens_details, names.tool_use_prompt_tokens_details)
    for medium, tokens in sent.items():
        carve(usage, "input_tokens", f"input_{medium}_tokens", tokens - from_cache.get(medium, 0))
    for medium, tokens in media(names.candidates_tokens_details).items():
        carve(usage, "output_tokens", f"output_{medium}_tokens", tokens)

    tier = counts.get(names.traffic_type) or counts.get(names.service_tier)
    # Some responses give the model's resource name.
    model = (body.get(names.model_version) or model or "").removeprefix("models/")
    return [billed_call(provider, model, usage, body.get(names.response_id), tier)]
