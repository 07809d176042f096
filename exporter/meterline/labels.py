"""Fits what a caller passed to the wire format, so that a sloppy label costs no event."""

from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

import orjson

from meterline.vocabulary import (
    AGENT_ID_ANNOTATION,
    AGENT_NAME_ANNOTATION,
    MAX_ANNOTATION_LENGTH,
    MAX_ANNOTATIONS,
    MAX_ID_LENGTH,
    MAX_LABEL_LENGTH,
    MAX_LINE_BYTES,
)

Fields = dict[str, Any]
"""Some of an event's fields, by their names on the wire."""

UNKNOWN = "unknown"
AGENT_FIELDS = ("agent_id", "agent_name", "agent_version", "session_id")

_AGENT_ANNOTATIONS = {AGENT_ID_ANNOTATION: "agent_id", AGENT_NAME_ANNOTATION: "agent_name"}
_MAX_ANNOTATION_BYTES = MAX_LINE_BYTES // 2


def label(value: object, limit: int = MAX_LABEL_LENGTH) -> str | None:
    """Text, a number, a UUID or an enum's value as valid Unicode, cut to `limit` characters.

    Anything else is None: the text form of an arbitrary object may hold a secret.
    """
    if type(value) is str and value.isascii():
        return value[:limit]
    if isinstance(value, Enum):
        return label(value.value, limit)
    if isinstance(value, str):
        return value[:limit].encode(errors="replace").decode()
    if isinstance(value, Number | Decimal | UUID):
        return str(value)[:limit]
    return None


def name(value: object) -> str:
    """A label in the syntax of a failure's operation. Other characters become underscores."""
    text = label(value, MAX_ID_LENGTH) or UNKNOWN
    return "".join(c if c.isalpha() or c.isdecimal() or c in ".-" else "_" for c in text)


def extended(inherited: Fields, annotations: object = None, **given: object) -> Fields:
    """The inherited labels with those given, which win. What is no label is left out."""
    labels = inherited.copy()
    for field, value in given.items():
        if value is not None and (text := label(value)):
            labels[field] = text
    if annotations is not None and isinstance(annotations, Mapping):
        labels["annotations"] = merged = _merged(inherited.get("annotations", {}), annotations)
        for key, field in _AGENT_ANNOTATIONS.items():
            if key in merged:
                labels.setdefault(field, label(merged[key]))
    return labels


def of_agent(labels: Fields) -> Fields:
    """The labels that activity and failures carry: no user and no annotations."""
    return {field: labels[field] for field in AGENT_FIELDS if field in labels}


def _merged(inherited: dict[str, str], given: Mapping[object, object]) -> dict[str, str]:
    """Past the limits, inherited annotations give way first."""
    merged: dict[str, str] = {}
    for key, value in (*given.items(), *inherited.items()):
        text = label(value, MAX_ANNOTATION_LENGTH)
        if text is not None and (key := label(key, MAX_ID_LENGTH)):
            merged.setdefault(key, text)
    while len(merged) > MAX_ANNOTATIONS or len(orjson.dumps(merged)) > _MAX_ANNOTATION_BYTES:
        merged.popitem()
    return merged
