"""meterline report."""

import json
from typing import Annotated

from typer import Argument, BadParameter, Option

from meterline_cli.options import (
    DEFAULT_URL,
    Agent,
    Annotation,
    AsJson,
    End,
    GroupBy,
    Interval,
    Match,
    Project,
    Start,
    Token,
    Url,
    Zone,
)


def annotations_parameter(pairs: list[str] | None) -> str | None:
    if any("=" not in pair for pair in pairs or ()):
        raise BadParameter("write each as KEY=VALUE", param_hint="--annotation")
    return json.dumps(dict(pair.split("=", 1) for pair in pairs)) if pairs else None


def report(
    name: Annotated[
        str,
        Argument(
            help="cost_by_agent, cost, llm_proxy_usage, llm_proxy_usage_by_agent, "
            "llm_proxy_usage_by_agent_user, active_agents or active_room_participants."
        ),
    ] = "cost_by_agent",
    start: Start = None,
    end: End = None,
    tz: Zone = None,
    interval: Interval = None,
    group_by: GroupBy = None,
    agent: Agent = None,
    users: Annotated[str | None, Option(help="Participants' names, comma-separated.")] = None,
    room: Match = None,
    provider: Match = None,
    model: Match = None,
    usage_type: Match = None,
    annotation: Annotation = None,
    limit: Annotated[int | None, Option(help="By default, 100 in a table and all in JSON.")] = None,
    offset: int = 0,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
    project: Project = None,
) -> None:
    """Print a usage, cost or activity report. By default, of the last 30 days."""
    from meterline_cli.client import Client
    from meterline_cli.output import completeness_notes, print_json, print_notes, print_table

    client = Client(url, token, project)
    query = {
        "report": name,
        "start": start,
        "end": end,
        "tz": tz,
        "interval": interval,
        "group_by": group_by,
        "agent": agent,
        "users": users,
        "room": room,
        "provider": provider,
        "model": model,
        "usage_type": usage_type,
        "annotations": annotations_parameter(annotation),
        "limit": 100 if limit is None and not as_json else limit,
        "offset": offset,
    }
    answer = client.call("GET", client.path("/usage"), query)
    if as_json:
        print_json(answer)
        return
    print_table(answer["usage"], answer["totals"], empty="No usage in this window.")
    notes = completeness_notes(answer["completeness"])
    if unpriced := answer["totals"].get("unpriced_calls"):
        notes.append(f"{unpriced:,} calls hold usage that has no price; it is not in the cost.")
    if answer["has_more"]:
        notes.append(f"There are more rows: --offset {offset + len(answer['usage'])}")
    print_notes(notes)
