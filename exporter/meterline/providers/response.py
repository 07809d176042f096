"""Recognises a response by its shape, so that a provider which borrows another's API works too."""

from meterline.providers.anthropic import read_message
from meterline.providers.bedrock import read_converse
from meterline.providers.billed_call import BilledCall
from meterline.providers.fields import fields
from meterline.providers.gemini import read_generation
from meterline.providers.openai import read_chat, read_images, read_responses, read_transcription
from meterline.providers.xai import read_sampling


def read_response(response: object, provider: str, model: str | None = None) -> list[BilledCall]:
    """The calls billed for an SDK's response or its dict: one for each model that worked on it.

    `model` is used where the response names none. Raises ValueError, which quotes nothing from
    the response, if there is no readable usage or no model.
    """
    try:
        calls = _read(response, provider, model)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        calls = None
    # Raised out here, so that the original error, which may quote a value, is not its context.
    if not calls:
        raise ValueError("the response has no readable usage, or names no model and none was given")
    return calls


def _read(response: object, provider: str, model: str | None) -> list[BilledCall] | None:
    body = fields(response)
    usage = fields(body.get("usage"))
    model = body.get("model") or model
    if usage.get("type") in ("tokens", "duration"):
        return read_transcription(body, usage, provider, model)
    if usage.get("input_tokens") is not None:
        if usage.get("total_tokens") is None and usage.get("input_tokens_details") is None:
            return read_message(body, usage, provider, model)
        if body.get("data") is not None or body.get("b64_json") is not None:
            return read_images(body, usage, provider, model)
        return read_responses(body, usage, provider, model)
    if usage.get("prompt_text_tokens") is not None or usage.get("promptTokens") is not None:
        return read_sampling(body, usage, provider, model)
    if usage.get("prompt_tokens") is not None:
        return read_chat(body, usage, provider, model)
    if usage.get("inputTokens") is not None:
        return read_converse(body, usage, provider, model)
    if body.get("data") and body.get("object") != "list":
        return read_images(body, usage, provider, model)
    return read_generation(body, provider, model)
