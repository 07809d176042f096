"""Decides which failures are the same issue."""

import hashlib

import orjson

from meterline.events import FailureEvent

_VERSION = 1
"""Changing what goes into the hash splits every issue, so it needs a new version."""


def fingerprint(failure: FailureEvent) -> int:
    """Agent, session, outcome and attempt are left out: they say who and when, not what."""
    guardrail = failure.get("guardrail")
    identity = (
        _VERSION,
        failure["category"],
        failure["operation"],
        guardrail and (guardrail["name"], guardrail["stage"]),
        failure.get("error_class"),
        failure.get("error_code"),
        failure.get("http_status"),
        [(frame["line"], frame.get("column")) for frame in failure.get("frames") or ()],
    )
    return int.from_bytes(hashlib.blake2b(orjson.dumps(identity), digest_size=8).digest())
