"""Anthropic's Messages, also as served by Bedrock and Vertex AI."""

from meterline.providers.billed_call import (
    BilledCall,
    Usage,
    add,
    billed_call,
    carve,
    disjoint_tokens,
)
from meterline.providers.fields import NO_FIELDS, Fields, fields

_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


def read_message(
    body: Fields, counts: Fields, provider: str, model: str | None
) -> list[BilledCall]:
    """The message's own call, then one for each other model that its iterations name."""
    usage = message_usage(counts)
    if body.get("stop_reason") == "refusal":
        category = fields(body.get("stop_details")).get("category")
        usage = usage if refusal_is_billed(counts.get("output_tokens"), category) else {}
    calls = [served_call(counts, provider, model, usage, body.get("id"))]
    if iterations := counts.get("iterations"):
        others: dict[str | None, Usage] = {}
        for entry in _beyond_the_totals(body, [fields(entry) for entry in iterations]):
            other = entry.get("model") or model
            into = usage if other == model else others.setdefault(other, {})
            for usage_type, quantity in message_usage(entry).items():
                add(into, usage_type, quantity)
        # Speed is a setting of the model that answered, and not of the others.
        terms = {name: counts.get(name) for name in ("service_tier", "inference_geo")}
        calls += [served_call(terms, provider, *other, body.get("id")) for other in others.items()]
    return calls


def message_usage(counts: Fields) -> Usage:
    """Anthropic's counts, where the input leaves out the cache and the output includes thinking."""
    written = counts.get("cache_creation_input_tokens")
    if written is None:
        lifetimes = fields(counts.get("cache_creation"))
        written = (lifetimes.get("ephemeral_5m_input_tokens") or 0) + (
            lifetimes.get("ephemeral_1h_input_tokens") or 0
        )
    usage = disjoint_tokens(
        counts.get("input_tokens") or 0,
        counts.get("cache_read_input_tokens") or 0,
        written,
        counts.get("output_tokens") or 0,
        0,
    )
    if written:
        long_lived = fields(counts.get("cache_creation")).get("ephemeral_1h_input_tokens")
        carve(usage, "cache_write_tokens", "cache_write_1h_tokens", long_lived)
    if details := counts.get("output_tokens_details"):
        carve(usage, "output_tokens", "reasoning_tokens", fields(details).get("thinking_tokens"))
    if tools := counts.get("server_tool_use"):
        add(usage, "web_searches", fields(tools).get("web_search_requests"))
    return usage


def served_call(
    terms: Fields, provider: str, model: str | None, usage: Usage, response_id: object = None
) -> BilledCall:
    """A call on the terms that change Anthropic's price: tier, speed and inference geography."""
    tier = "fast" if terms.get("speed") == "fast" else terms.get("service_tier")
    call = billed_call(provider, model, usage, response_id, tier)
    if terms.get("inference_geo") == "us":
        call["inference_geo"] = "us"
    return call


def refusal_is_billed(output_tokens: object, category: object) -> bool:
    """A refusal reports its tokens either way. Before any output, only some categories cost."""
    return bool(output_tokens) or category in _BILLED_REFUSALS


def _beyond_the_totals(body: Fields, iterations: list[Fields]) -> list[Fields]:
    """The billed iterations that the top-level counts leave out.

    Those are compactions, advisors, and the models that declined before a fallback answered.
    """
    extra = [e for e in iterations if e.get("type") in ("compaction", "advisor_message")]
    served = next((e.get("model") for e in iterations if e.get("type") == "fallback_message"), None)
    if served is None:
        return extra
    declined: dict[str, list[Fields]] = {}
    for entry in iterations:
        if entry.get("type") == "message" and entry.get("model") not in (None, served):
            declined.setdefault(entry.get("model"), []).append(entry)
    # The content has a block for each model that declined, in order, but may name it by an alias.
    blocks = (b for b in map(fields, body.get("content") or ()) if b.get("type") == "fallback")
    for attempt in declined.values():
        category = fields(next(blocks, NO_FIELDS).get("trigger")).get("category")
        if refusal_is_billed(any(entry.get("output_tokens") for entry in attempt), category):
            extra += attempt
    return extra
