"""OpenAI's shapes, which xAI's REST API and many other providers also speak."""

from meterline.providers.billed_call import (
    BilledCall,
    Usage,
    add,
    billed_call,
    carve,
    dollars_from_ticks,
    nested_tokens,
)
from meterline.providers.fields import Fields, fields

_DEFAULT_IMAGE_TOOL_MODEL = "gpt-image-2.6-sunburst"


def read_responses(
    body: Fields, counts: Fields, provider: str, model: str | None
) -> list[BilledCall]:
    """A Response with its hosted tools, or a Decision."""
    inputs = fields(counts.get("input_tokens_details"))
    usage = nested_tokens(
        counts.get("input_tokens"),
        inputs.get("cached_tokens") or 0,
        inputs.get("cache_write_tokens") or 0,
        counts.get("output_tokens") or 0,
        fields(counts.get("output_tokens_details")).get("reasoning_tokens") or 0,
        counts.get("total_tokens"),
    )
    if lifetimes := inputs.get("cache_write_tokens_details"):
        long_lived = fields(lifetimes).get("ttl_12h_tokens")
        carve(usage, "cache_write_tokens", "cache_write_12h_tokens", long_lived)
    calls = [_call(body, counts, provider, model, usage)]
    if body.get("answers") is not None:
        calls[0]["api"] = "decisions"
    if body.get("tools") or body.get("tool_usage"):
        _add_searches(body, usage)
        if drawn := _image_tokens(fields(fields(body.get("tool_usage")).get("image_gen"))):
            calls.append(billed_call(provider, _image_tool_model(body), drawn, body.get("id")))
    return calls


def read_chat(body: Fields, counts: Fields, provider: str, model: str | None) -> list[BilledCall]:
    """A chat completion, the last chunk of its stream, or embeddings."""
    inputs = fields(counts.get("prompt_tokens_details"))
    outputs = fields(counts.get("completion_tokens_details"))
    usage = nested_tokens(
        counts.get("prompt_tokens"),
        inputs.get("cached_tokens")
        or counts.get("cached_tokens")
        or counts.get("cached_prompt_text_tokens")
        or 0,
        inputs.get("cache_write_tokens") or 0,
        counts.get("completion_tokens") or 0,
        outputs.get("reasoning_tokens") or counts.get("reasoning_tokens") or 0,
        counts.get("total_tokens"),
    )
    if heard := inputs.get("audio_tokens"):
        carve(usage, "input_tokens", "input_audio_tokens", heard)
    if spoken := outputs.get("audio_tokens"):
        carve(usage, "output_tokens", "output_audio_tokens", spoken)
    return [_call(body, counts, provider, model, usage)]


def read_images(body: Fields, counts: Fields, provider: str, model: str | None) -> list[BilledCall]:
    """Generated images: billed as tokens where there are any, and otherwise by the image."""
    usage = _image_tokens(counts) or {"images": len(body.get("data"))}
    calls = [_call(body, counts, provider, model, usage)]
    if authoring := body.get("svg_usage"):
        svg = fields(authoring)
        usage = nested_tokens(
            svg.get("input_tokens"),
            0,
            0,
            svg.get("output_tokens"),
            svg.get("reasoning_tokens") or 0,
            svg.get("total_tokens"),
        )
        calls.append(billed_call(provider, svg.get("model"), usage))
    return calls


def read_transcription(
    body: Fields, counts: Fields, provider: str, model: str | None
) -> list[BilledCall]:
    """A transcription: billed as tokens or by its length, depending on the model."""
    usage: Usage = {}
    add(usage, "input_audio_seconds", counts.get("seconds"))
    add(usage, "input_tokens", counts.get("input_tokens"))
    add(usage, "output_tokens", counts.get("output_tokens"))
    heard = fields(counts.get("input_token_details")).get("audio_tokens")
    carve(usage, "input_tokens", "input_audio_tokens", heard)
    return [_call(body, counts, provider, model, usage)]


def _call(
    body: Fields, counts: Fields, provider: str, model: str | None, usage: Usage
) -> BilledCall:
    call = billed_call(provider, model, usage, body.get("id"), body.get("service_tier"))
    if (ticks := counts.get("cost_in_usd_ticks")) is not None:
        call["cost"] = dollars_from_ticks(int(ticks))
    return call


def _add_searches(body: Fields, usage: Usage) -> None:
    """Web searches as `tool_usage` states them or, without it, as the output lists them."""
    stated = fields(fields(body.get("tool_usage")).get("web_search")).get("num_requests")
    add(usage, "web_searches", stated)
    for item in map(fields, body.get("output") or ()):
        kind = item.get("type")
        if kind == "file_search_call":
            add(usage, "storage_searches", item.get("status") == "completed")
        elif kind == "web_search_call" and stated is None and item.get("status") == "completed":
            add(usage, "web_searches", fields(item.get("action")).get("type") == "search")


def _image_tokens(counts: Fields) -> Usage:
    """An image model's tokens. Its output is all image, but for what is said to be text."""
    output = counts.get("output_tokens") or 0
    prompt = counts.get("input_tokens") or 0
    usage = nested_tokens(prompt, counts.get("cached_tokens") or 0, 0, output, 0, None)
    if usage:
        images = fields(counts.get("input_tokens_details")).get("image_tokens") or 0
        cached = fields(counts.get("cached_tokens_details")).get("cached_image_tokens") or 0
        text = fields(counts.get("output_tokens_details")).get("text_tokens") or 0
        carve(usage, "cache_read_tokens", "cache_image_read_tokens", cached)
        carve(usage, "input_tokens", "input_image_tokens", images - cached)
        carve(usage, "output_tokens", "output_image_tokens", output - text)
    return usage


def _image_tool_model(body: Fields) -> object:
    for tool in map(fields, body.get("tools") or ()):
        if tool.get("type") == "image_generation" and tool.get("model"):
            return tool.get("model")
    return _DEFAULT_IMAGE_TOOL_MODEL
