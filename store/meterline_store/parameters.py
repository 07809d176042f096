"""Keeps each bound parameter within the 128 KiB that a ClickHouse server takes in one."""

import re
from collections.abc import Mapping
from typing import Any

_MOST_BYTES = 120_000
_ARRAY = re.compile(r"\{(\w+):(Array\([\w()]+\))\}")


def fitted(sql: str, parameters: Mapping[str, Any] | None) -> tuple[str, dict[str, Any]]:
    """Binds a long array in pieces, which the query joins again."""
    bound = dict(parameters or {})
    joined: dict[str, list[str]] = {}

    def in_pieces(placeholder: re.Match[str]) -> str:
        name, kind = placeholder.groups()
        if name not in joined:
            values = bound[name]
            # A character may take four bytes, or two when it is escaped.
            longest = max(map(len, map(str, values)), default=0) * (4 if "String" in kind else 1)
            step = max(_MOST_BYTES // (longest + 4), 1)
            if len(values) <= step:
                return placeholder[0]
            pieces = {f"{name}_{at}": values[at : at + step] for at in range(0, len(values), step)}
            del bound[name]
            bound.update(pieces)
            joined[name] = list(pieces)
        return f"arrayConcat({', '.join(f'{{{piece}:{kind}}}' for piece in joined[name])})"

    return _ARRAY.sub(in_pieces, sql), bound
