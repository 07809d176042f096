"""Prints the answers about failures and alerts."""

from collections.abc import Mapping, Sequence
from typing import Any

from meterline_cli.output import completeness_notes, plain, print_notes, print_table
from meterline_reports.failures.wording import error_of, positions_of, title_of, to_the_second

Answer = Mapping[str, Any]

_BARS = "▁▂▃▄▅▆▇█"


def print_issues(page: Answer, offset: int) -> None:
    rows = [
        {name: issue[name] for name in ("fingerprint", "state", "operation")}
        | {
            "error": error_of(issue) or None,
            "count": issue["count"],
            "last_seen": to_the_second(issue["last_seen"]),
        }
        for issue in page["issues"]
    ]
    print_table(rows, empty="No failures in this window.")
    print_notes([*_more(page, offset + len(rows)), *completeness_notes(page["completeness"])])


def print_issue(context: Answer) -> None:
    issue = context["issue"]
    outcomes = {name: count for name, count in issue["outcomes"].items() if count}
    facts = {
        "state": state_of(issue),
        "position": positions_of(issue),
        "first seen": to_the_second(issue["first_seen_ever"]),
        "last seen": to_the_second(issue["last_seen_ever"]),
        "events": plain(outcomes) or "none in this window",
        "trend": _sparkline(issue["trend"]),
    }
    print(plain(title_of(issue)))
    for name, value in facts.items():
        if value:
            print(f"  {name:12}{value}")
    _print_shares(context["versions"], "agent_name", "agent_version")
    _print_shares(context["models"], "provider", "model")
    _print_section(
        [
            {
                "related issue": each["fingerprint"],
                "position": positions_of(each) or None,
                "state": each["state"],
                "first_seen": to_the_second(each["first_seen_ever"]),
                "last_seen": to_the_second(each["last_seen_ever"]),
            }
            for each in context["related"]
        ]
    )


def print_session(page: Answer, offset: int) -> None:
    rows = [
        {name: event[name] for name in ("timestamp", "outcome", "operation")}
        | {"error": error_of(event) or None, "fingerprint": event["fingerprint"]}
        for event in page["events"]
    ]
    print_table(rows, empty="This session has no failures.")
    print_notes(_more(page, offset + len(rows)))


def print_alerts(page: Answer, offset: int) -> None:
    rows = [
        {
            "raised_at": to_the_second(alert["raised_at"]),
            "project": alert["project_id"] or None,
            "summary": alert["summary"],
            "deliveries": [_delivery(each) for each in alert["deliveries"]],
        }
        for alert in page["alerts"]
    ]
    print_table(rows, empty="No alerts.")
    print_notes(_more(page, offset + len(rows)))


def print_destinations(answer: Answer) -> None:
    rows = [
        {name: each[name] for name in ("name", "type", "money")}
        | {name: each[name] or "all" for name in ("projects", "kinds")}
        | {name: each[name] for name in ("pending", "failed", "last_error")}
        for each in answer["destinations"]
    ]
    print_table(rows, empty="No destinations. Add one with `meterline alerts add`.")


def state_of(status: Answer) -> str:
    words = str(status["state"])
    if status["ignored_until"]:
        words += f" until {to_the_second(status['ignored_until'])}"
    if status["state_changed_by"]:
        change = "resolved" if status["state"] == "regressed" else "set"
        who, when = plain(status["state_changed_by"]), to_the_second(status["state_changed_at"])
        words += f" ({change} by {who} at {when})"
    return words


def _sparkline(counts: Sequence[int]) -> str:
    most = max(counts, default=0)
    return "".join(_BARS[(n * len(_BARS) - 1) // most] if n else "·" for n in counts)


def _delivery(delivery: Answer) -> str:
    words = f"{delivery['destination']} {delivery['status']}"
    if delivery["status"] != "delivered" and delivery["last_error"]:
        words += f" (attempt {delivery['attempts']}: {delivery['last_error']})"
    return words


def _print_shares(shares: Sequence[Answer], *names: str) -> None:
    if any(share[name] for share in shares for name in names):
        _print_section(
            [
                {name: share[name] for name in (*names, "count")}
                | {name: to_the_second(share[name]) for name in ("first_seen", "last_seen")}
                for share in shares
            ]
        )


def _print_section(rows: Sequence[Answer]) -> None:
    if rows:
        print()
        print_table(rows)


def _more(page: Answer, next_offset: int) -> list[str]:
    return [f"There are more: add --offset {next_offset}."] if page["has_more"] else []
