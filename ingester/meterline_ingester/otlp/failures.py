"""The failure that a model's or a tool's span describes, as allowlisted facts."""

import builtins
from typing import Any

from meterline import labels
from meterline.diagnostics.classes import UNRECOGNISED
from meterline.diagnostics.codes import known_code, known_status
from meterline.failure import failure_fields
from meterline.vocabulary import canonical_provider
from meterline_ingester.otlp.attributes import Span
from meterline_ingester.otlp.calls import model_operation

_TOOL_OPERATIONS = ("execute_tool", "tool")
_CANCELLATIONS = ("CancelledError", "GeneratorExit", "KeyboardInterrupt")

# The sender's source code is out of reach, so only well-known names can be told from data.
_LIBRARY_CLASSES = """
    APIConnectionError APIError APIResponseValidationError APIStatusError APITimeoutError
    AuthenticationError BadRequestError ClientClosedRequestError ConflictError
    ContentFilterFinishReasonError ContentTooLargeError GatewayTimeoutError InternalServerError
    LengthFinishReasonError NotFoundError OverloadedError PaymentRequiredError
    PermissionDeniedError RateLimitError RequestTimeoutError ServiceUnavailableError
    UnprocessableEntityError ClientError ServerError RpcError AioRpcError
    ConnectError ConnectTimeout HTTPError HTTPStatusError ReadError ReadTimeout RemoteProtocolError
    JSONDecodeError ValidationError ModelAPIError ModelHTTPError ModelRetry ToolRetryError
    UnexpectedModelBehavior UsageLimitExceeded ToolError
"""
_CLASSES = frozenset(_LIBRARY_CLASSES.split()) | {
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, Exception) and value is not Exception
}


def failure_of(span: Span) -> dict[str, Any] | None:
    """A failure event's own fields. Other spans only pass on what failed inside them."""
    if not span.failed:
        return None
    facts = span.facts
    # By convention this is a provider's code, a class or a status.
    error_type = facts.get("error_type", "")
    names = [name.rpartition(".")[2] for name in (span.exception_type, error_type)]
    if any(name in _CANCELLATIONS for name in names):
        return None
    status = int(error_type) if error_type.isdecimal() else facts.get("http_status")
    diagnosis: Any = {
        "error_class": next((name for name in names if name in _CLASSES), UNRECOGNISED),
        "error_code": known_code(error_type),
        "http_status": known_status(status),
    }
    if operation := model_operation(facts):
        provider = canonical_provider(facts.get("provider", labels.UNKNOWN))
        place = f"{provider}.{operation}"
        outcome = "retry" if "attempt" in facts else "failed"
        fields = failure_fields(
            diagnosis, "llm", place, outcome, provider, facts.get("model"), None
        )
    elif facts.get("operation", "").lower() in _TOOL_OPERATIONS:
        fields = failure_fields(diagnosis, "tool", facts.get("tool"), "failed", None, None, None)
    else:
        return None
    return {"type": "failure", **fields}
