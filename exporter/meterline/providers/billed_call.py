"""What a response is reduced to, and the rules that hold for every provider."""

from typing import NotRequired, TypedDict

Usage = dict[str, float]

_STANDARD_TIERS = frozenset(
    {"auto", "default", "standard", "unspecified", "on_demand", "traffic_type_unspecified"}
    | {"service_tier_default", "service_tier_unspecified"}
)
_TIER_SPELLINGS = {
    "on_demand_priority": "priority",
    "on_demand_flex": "flex",
    "on_demand_offpeak": "offpeak",
    "provisioned_throughput": "reserved",
    "service_tier_priority": "priority",
}


class BilledCall(TypedDict):
    """The fields of a usage event that a provider's response determines."""

    provider: str
    model: str
    usage: Usage
    service_tier: NotRequired[str]
    inference_geo: NotRequired[str]
    api: NotRequired[str]
    cost: NotRequired[str]
    response_id: NotRequired[str]


def billed_call(
    provider: str, model: object, usage: Usage, response_id: object = None, tier: object = None
) -> BilledCall:
    """A call at the tier that was served, in any provider's spelling. Standard is left out."""
    if not model or not isinstance(model, str):
        raise ValueError("the response names no model")
    call: BilledCall = {"provider": provider, "model": model, "usage": usage}
    if response_id and isinstance(response_id, str):
        call["response_id"] = response_id
    if tier and isinstance(tier, str) and (tier := tier.lower()) not in _STANDARD_TIERS:
        call["service_tier"] = _TIER_SPELLINGS.get(tier, tier)
    return call


def add(usage: Usage, usage_type: str, quantity: float | None) -> None:
    """Adds to a usage type. Nothing and zero are left out."""
    if quantity and quantity > 0:
        usage[usage_type] = usage.get(usage_type, 0) + quantity


def carve(usage: Usage, whole: str, part: str, quantity: float | None) -> None:
    """Moves `quantity` out of the type that includes it, but never more than that type holds."""
    if quantity and quantity > 0 and (held := usage.get(whole)):
        if quantity < held:
            usage[whole] = held - quantity
        else:
            quantity = usage.pop(whole)
        usage[part] = usage.get(part, 0) + quantity


def disjoint_tokens(
    uncached: float, cache_read: float, cache_write: float, output: float, reasoning: float
) -> Usage:
    """The five common types from counts that do not overlap, without the zeros."""
    usage: Usage = {}
    if uncached > 0:
        usage["input_tokens"] = uncached
    if cache_read > 0:
        usage["cache_read_tokens"] = cache_read
    if cache_write > 0:
        usage["cache_write_tokens"] = cache_write
    if output > 0:
        usage["output_tokens"] = output
    if reasoning > 0:
        usage["reasoning_tokens"] = reasoning
    return usage


def nested_tokens(
    prompt: float,
    cache_read: float,
    cache_write: float,
    output: float,
    reasoning: float,
    total: float | None,
) -> Usage:
    """The five common types, where the prompt includes the cache and the output its reasoning.

    Not every provider keeps to that. A count that is smaller than its parts cannot include them,
    and reasoning is extra when `total` is prompt + output + reasoning.
    """
    cached = cache_read + cache_write
    if reasoning <= output and total != prompt + output + reasoning:
        output -= reasoning
    uncached = prompt - cached if cached <= prompt else prompt
    return disjoint_tokens(uncached, cache_read, cache_write, output, reasoning)


def dollars_from_ticks(ticks: int) -> str:
    """xAI's stated cost, at 10^10 ticks to the dollar, as an exact decimal."""
    dollars, fraction = divmod(ticks, 10**10)
    return f"{dollars}.{fraction:010d}"
