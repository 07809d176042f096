"""What differs between the openai and anthropic SDKs. Neither is imported before it is in use."""

import sys
from typing import Any, NamedTuple

_PROVIDER_DOMAINS = {
    "x.ai": "x-ai",
    "azure.com": "azure",
    "googleapis.com": "google",
    "api.aws": "aws",
    "anthropic.com": "anthropic",
    "claude.googleapis.com": "anthropic",
    "cerebras.ai": "cerebras",
    "deepseek.com": "deepseek",
    "fireworks.ai": "fireworks",
    "groq.com": "groq",
    "mistral.ai": "mistral",
    "openrouter.ai": "openrouter",
    "perplexity.ai": "perplexity",
    "together.xyz": "together",
}
_BEDROCK_HOST_PREFIX = "bedrock-runtime"


class Sdk(NamedTuple):
    name: str
    """Of the package, and of the provider that it calls by default."""
    attempt_method: str
    """The client's method that makes one HTTP attempt."""
    apis: dict[str, str]
    """The paths that are billed when posted to, and their names in an operation."""

    def transport_error(self, cause: Exception, request: Any) -> Exception:
        """The error that the SDK makes of a broken connection."""
        sdk = sys.modules[self.name]
        timed_out = any(base.__name__ == "TimeoutException" for base in type(cause).__mro__)
        kind = sdk.APITimeoutError if timed_out else sdk.APIConnectionError
        error: Exception = cause if isinstance(cause, sdk.APIError) else kind(request=request)
        return error

    def stated_error(self, stated: object, response: Any) -> Exception:
        """The error that the SDK makes of one in the body of a successful response."""
        sdk = sys.modules[self.name]
        error: Exception = (
            sdk.APIStatusError("", response=response, body={"error": stated})
            if self.name == "anthropic"
            else sdk.APIError("", response.request, body=stated)
        )
        return error

    def provider_at(self, host: str) -> str:
        """Who bills for this host. One that is not known is taken for a gateway to the default."""
        if host.startswith(_BEDROCK_HOST_PREFIX):
            return "aws"
        domain = ".".join(host.split(".")[-2:])
        return _PROVIDER_DOMAINS.get(host) or _PROVIDER_DOMAINS.get(domain, self.name)


OPENAI = Sdk(
    "openai",
    "_send_request",
    {
        "/responses": "responses",
        "/responses/compact": "responses",
        "/chat/completions": "chat",
        "/completions": "completions",
        "/decisions": "decisions",
        "/embeddings": "embeddings",
        "/images/generations": "images",
        "/images/edits": "images",
        "/images/variations": "images",
        "/audio/transcriptions": "transcriptions",
    },
)
ANTHROPIC = Sdk("anthropic", "_attempt_request", {"/v1/messages": "messages"})


def sdk_of(client: object) -> Sdk:
    """Raises TypeError for anything but a client of a version that can be instrumented."""
    packages = {base.__module__.partition(".")[0] for base in type(client).__mro__}
    for sdk in (OPENAI, ANTHROPIC):
        if sdk.name in packages and hasattr(client, "request"):
            if not hasattr(client, sdk.attempt_method):
                raise TypeError(f"this version of {sdk.name} cannot be instrumented: upgrade it")
            return sdk
    raise TypeError(f"expected an openai or anthropic client, not {type(client).__name__}")
