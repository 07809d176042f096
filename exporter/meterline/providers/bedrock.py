"""Amazon Bedrock's Converse API."""

from meterline.providers.billed_call import BilledCall, billed_call, carve, disjoint_tokens
from meterline.providers.fields import Fields, fields


def read_converse(
    body: Fields, counts: Fields, provider: str, model: str | None
) -> list[BilledCall]:
    """A Converse response, or its stream's metadata. The input leaves out the cache."""
    usage = disjoint_tokens(
        counts.get("inputTokens"),
        counts.get("cacheReadInputTokens") or 0,
        counts.get("cacheWriteInputTokens") or 0,
        counts.get("outputTokens") or 0,
        0,
    )
    for written in map(fields, counts.get("cacheDetails") or ()):
        if written.get("ttl") == "1h":
            carve(usage, "cache_write_tokens", "cache_write_1h_tokens", written.get("inputTokens"))
    request_id = fields(body.get("ResponseMetadata")).get("RequestId")
    tier = fields(body.get("serviceTier")).get("type")
    return [billed_call(provider, model, usage, request_id, tier)]
