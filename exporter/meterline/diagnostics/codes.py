"""Finds an exception's error code and HTTP status where the common clients keep them."""

from typing import Any

from meterline.diagnostics.classes import module_of
from meterline.error_codes import ERROR_CODES


def known_code(value: object) -> str | None:
    return value if type(value) is str and value in ERROR_CODES else None


def known_status(value: object) -> int | None:
    """A status that signals an error. One in mid-stream arrives under 200, which says nothing."""
    return int(value) if isinstance(value, int) and 300 <= value <= 599 else None


def code_and_status(error: BaseException) -> tuple[str | None, int | None]:
    """The most specific documented code, and the HTTP status."""
    if module_of(type(error)) == "builtins" and not error.__dict__:
        return None, None
    return _error_code(error), _http_status(error)


def _error_code(error: BaseException) -> str | None:
    """From OpenAI, Anthropic, Google, botocore or gRPC."""
    for attribute in ("error_code", "code", "type", "status"):
        if code := known_code(_read(error, attribute)):
            return code
    if module_of(type(error)).startswith("grpc."):
        status = _read(error, "code")
        return known_code(_read(status(), "name")) if callable(status) else None
    return known_code(_read(error, "response", "Error", "Code"))


def _http_status(error: BaseException) -> int | None:
    """From those SDKs or from httpx, requests, aiohttp or urllib."""
    return (
        known_status(_read(error, "status_code"))
        or known_status(_read(error, "response", "status_code"))
        or known_status(_read(error, "response", "ResponseMetadata", "HTTPStatusCode"))
        or known_status(_read(error, "status"))
        or known_status(_read(error, "code"))
    )


def _read(value: Any, *path: str) -> Any:
    """Follows attributes and keys. A property that raises reads as None."""
    try:
        for name in path:
            value = value.get(name) if type(value) is dict else getattr(value, name, None)
            if value is None:
                break
    except Exception:
        return None
    return value
