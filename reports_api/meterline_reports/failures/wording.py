"""An issue in words, for alerts and commands alike."""

from collections.abc import Mapping
from typing import Any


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
    return f"{error_of(issue) or issue['category']} in {issue['operation']}{stage}"


def version_of(share: Mapping[str, Any]) -> str:
    version = f" version {share['agent_version']}" if share["agent_version"] else ""
    return f"{share['agent_name'] or 'no agent'}{version} ({share['count']:,})"


def to_the_second(iso_time: str) -> str:
    """The time must be in UTC."""
    return f"{iso_time[:19]}Z"
