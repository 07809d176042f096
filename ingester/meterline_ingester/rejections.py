"""Says why a line was refused, in words that never repeat anything from it."""

import contextlib
import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

import orjson
from pydantic import ValidationError

from meterline.vocabulary import MAX_ID_LENGTH, MAX_LINE_BYTES, EventKind
from meterline_store.clock import stored, to_ms
from meterline_store.connection import Row

_FORMATS = {
    "timestamp": "must be an RFC 3339 time with an offset",
    "cost": "must be a decimal string of dollars, below a billion",
    "usage": "a usage type must be an identifier",
}
_REASONS = {
    "json_invalid": "not valid UTF-8 JSON",
    "dict_type": "must be a JSON object",
    "union_tag_invalid": "must be usage, activity, failure, dropped or probe",
    "union_tag_not_found": "is required",
    "missing": "is required",
    "string_type": "must be a string",
    "int_type": "must be a whole number",
    "bool_type": "must be true or false",
    "list_type": "must be an array",
    "literal_error": "must be {expected}",
    "string_too_short": "must not be empty",
    "string_too_long": "must be at most {max_length} characters",
    "too_long": "must have at most {max_length} entries",
    "greater_than_equal": "must be at least {ge:,.0f}",
    "less_than_equal": "must be at most {le:,.0f}",
    "string_pattern_mismatch": "must be an identifier: letters, digits, _, . and -",
    "float_type": "quantities must be numbers",
}
_KEYED_BY_INPUT = ("usage", "annotations")


class RefusedLineError(Exception):
    def __init__(self, field: str, reason: str) -> None:
        self.field, self.reason = field, reason

    @classmethod
    def explaining(cls, error: ValidationError) -> "RefusedLineError":
        errors = error.errors(include_url=False, include_input=False)
        # A quantity is tried as an integer first; its second error is the one that applies.
        first = next(e for e in errors if "constrained-int" not in e["loc"][3:4])
        path = [str(step) for step in first["loc"][1:]]
        if path[:1] and path[0] in _KEYED_BY_INPUT:
            path = path[:1]
        field = "type" if first["type"].startswith("union_tag") else ".".join(path)
        if first["type"] == "string_pattern_mismatch" and field in _FORMATS:
            return cls(field, _FORMATS[field])
        return cls(
            field, _REASONS.get(first["type"], "is not valid").format(**first.get("ctx", {}))
        )


@dataclass(frozen=True)
class Rejection:
    line: int
    field: str
    reason: str
    digest: int
    """Tells a redelivery of what was refused from something new."""
    project: str | None = None
    kind: str = ""
    timestamp_ms: int | None = None

    def row(self, project: str, version: int, now: int) -> Row:
        return {
            "project_id": project,
            "digest": self.digest,
            "version": version,
            "timestamp": stored(self.timestamp_ms or now),
            "kind": self.kind,
            "field": self.field,
            "reason": self.reason,
        }


def digest(content: bytes, occurrence: int = 0) -> int:
    salt = occurrence.to_bytes(8)
    return int.from_bytes(hashlib.blake2b(content, digest_size=8, salt=salt).digest())


def reject(
    number: int, line: bytes, occurrence: int, refusal: RefusedLineError, accepted_times: range
) -> Rejection:
    """Salvages the project, kind and time, where it can, so the right report admits the gap."""
    event: dict[str, Any] = {}
    timestamp_ms = None
    with contextlib.suppress(ValueError, TypeError, KeyError):
        event = {**orjson.loads(line[: MAX_LINE_BYTES + 1])}
        timestamp_ms = to_ms(datetime.fromisoformat(event["timestamp"]))
    project, kind = event.get("project_id"), event.get("type", "")
    return Rejection(
        line=number,
        field=refusal.field,
        reason=refusal.reason,
        digest=digest(line.strip(), occurrence),
        project=project if isinstance(project, str) and 0 < len(project) <= MAX_ID_LENGTH else None,
        kind=kind if kind in get_args(EventKind) else "",
        timestamp_ms=timestamp_ms if timestamp_ms and timestamp_ms in accepted_times else None,
    )
