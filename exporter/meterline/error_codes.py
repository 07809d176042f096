"""The error codes that may be recorded. SDKs copy codes from responses unchecked."""

ERROR_CODES: frozenset[str] = frozenset({"rate_limit_error", "rate_limit_exceeded"})
