"""Fits a billed call to the wire format. This runs in the worker, not in the caller."""

import functools
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from meterline.labels import UNKNOWN, Fields, label
from meterline.vocabulary import MAX_ID_LENGTH, MAX_QUANTITY, MAX_USAGE_TYPES

_OPTIONAL_LABELS = ("service_tier", "inference_geo", "api", "response_id")
_MAX_USAGE_TYPE_LENGTH = 64
_MAX_DOLLARS = 10**9


def usage_fields(call: Mapping[str, Any]) -> Fields:
    """The call's own fields. Raises if a quantity or the cost is not a number within range.

    Labels are mended, but amounts never are: a guess would put a wrong figure in the reports.
    """
    fields: Fields = {
        "provider": label(call.get("provider"), MAX_ID_LENGTH) or UNKNOWN,
        "model": label(call.get("model")) or UNKNOWN,
        "usage": _quantities(call["usage"]),
    }
    if len(call) > len(fields):
        for field in _OPTIONAL_LABELS:
            if (value := call.get(field)) is not None:
                fields[field] = label(value)
        if (cost := call.get("cost")) is not None:
            fields["cost"] = f"{_amount(cost, _MAX_DOLLARS - 1):.40f}".rstrip("0").rstrip(".")
    return fields


def _quantities(usage: Mapping[object, object]) -> dict[str, float]:
    quantities: dict[str, float] = {}
    for spelling, quantity in usage.items():
        if type(quantity) is int and 0 <= quantity <= MAX_QUANTITY:
            number: float = quantity
        elif quantity is None:
            continue
        else:
            amount = _amount(quantity, MAX_QUANTITY)
            number = int(amount) if amount == int(amount) else float(amount)
        usage_type = _usage_type(spelling)
        quantities[usage_type] = quantities.get(usage_type, 0) + number
    if len(quantities) > MAX_USAGE_TYPES:
        raise ValueError("too many usage types")
    return quantities


def _amount(value: object, limit: int) -> Decimal:
    amount = Decimal(str(value))
    if not 0 <= amount <= limit:
        raise ValueError("an amount is out of range")
    return amount.copy_abs()


@functools.lru_cache(maxsize=1024)
def _usage_type(spelling: object) -> str:
    text = re.sub(r"[^A-Za-z0-9_.-]", "_", label(spelling) or UNKNOWN)
    return (text if text[0].isalpha() else f"x{text}")[:_MAX_USAGE_TYPE_LENGTH]
