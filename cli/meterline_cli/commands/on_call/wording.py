"""Issues in words, for the on-call commands."""

from collections.abc import Mapping, Sequence
from typing import Any

from meterline_cli.output import plain

_BARS = "▁▂▃▄▅▆▇█"


def error_of(issue: Mapping[str, Any]) -> str:
    parts = (issue[name] for name in ("error_class", "error_code", "http_status"))
    return " ".join(str(part) for part in parts if part)


def positions_of(issue: Mapping[str, Any]) -> str:
    return " > ".join(
        f"{frame['line']}:{frame['column']}" if frame["column"] else str(frame["line"])
        for frame in issue["frames"]
    )


def title_of(issue: Mapping[str, Any]) -> str:
    stage = f" ({issue['guardrail']['stage']})" if issue["guardrail"] else ""
    return plain(f"{error_of(issue) or issue['category']} in {issue['operation']}{stage}")


def state_of(status: Mapping[str, Any]) -> str:
    words = str(status["state"])
    if status["ignored_until"]:
        words += f" until {to_the_second(status['ignored_until'])}"
    if status["state_changed_by"]:
        change = "resolved" if status["state"] == "regressed" else "set"
        who, when = plain(status["state_changed_by"]), to_the_second(status["state_changed_at"])
        words += f" ({change} by {who} at {when})"
    return words


def to_the_second(utc_time: str) -> str:
    return f"{utc_time[:19]}Z"


def sparkline(counts: Sequence[int]) -> str:
    most = max(counts, default=0)
    return "".join(_BARS[(n * len(_BARS) - 1) // most] if n else "·" for n in counts)
