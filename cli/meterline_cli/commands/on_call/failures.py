"""meterline failures."""

from typing import Annotated

import typer

from meterline_cli.options import DEFAULT_URL, Agent, AsJson, End, Project, Start, Token, Url

app = typer.Typer()


@app.callback(invoke_without_command=True)
def failures(
    start: Start = None,
    end: End = None,
    agent: Agent = None,
    category: Annotated[str | None, typer.Option(help="llm, tool or guardrail.")] = None,
    offset: int = 0,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
    project: Project = None,
) -> None:
    """List failure issues, most frequent first. By default, of the last 7 days."""
    from meterline_cli.client import Client
    from meterline_cli.output import completeness_notes, print_json, print_notes, print_table

    client = Client(url, token, project)
    query = {"start": start, "end": end, "agent": agent, "category": category, "offset": offset}
    answer = client.call("GET", client.path("/agents/failures"), query)
    if as_json:
        print_json(answer)
        return
    columns = ("fingerprint", "category", "operation", "error_class", "count", "last_seen")
    rows = [{name: issue[name] for name in columns} for issue in answer["issues"]]
    print_table(rows, empty="No failures in this window.")
    print_notes(completeness_notes(answer["completeness"]))
