"""xAI's gRPC SDK. Its REST API speaks OpenAI's shapes."""

from meterline.providers.billed_call import BilledCall
from meterline.providers.fields import Fields, fields
from meterline.providers.openai import read_chat

# Each count under its name in the message, and in the message's JSON form.
_COUNTS = {
    "prompt_tokens": "promptTokens",
    "cached_prompt_text_tokens": "cachedPromptTextTokens",
    "completion_tokens": "completionTokens",
    "reasoning_tokens": "reasoningTokens",
    "total_tokens": "totalTokens",
    "cost_in_usd_ticks": "costInUsdTicks",
}
_SERVICE_TIER_PRIORITY = 2


def read_sampling(
    body: Fields, counts: Fields, provider: str, model: str | None
) -> list[BilledCall]:
    """The SDK's response, the protobuf message that it wraps, or that message as a dict."""
    if wrapped := body.get("proto"):
        body = fields(wrapped)
    # Protobuf reads an unset number as zero, which must not become a stated cost of nothing.
    usage = {name: counts.get(name) or counts.get(camel) or None for name, camel in _COUNTS.items()}
    usage["prompt_tokens"] = usage["prompt_tokens"] or 0
    tier = body.get("service_tier") or body.get("serviceTier")
    chat = {
        "id": body.get("id"),
        "service_tier": "priority" if tier == _SERVICE_TIER_PRIORITY else tier,
    }
    return read_chat(chat, usage, provider, body.get("model") or model)
