"""meterline doctor, rejections and erase."""

import sys
from typing import Annotated

import typer

from meterline_cli.options import DEFAULT_URL, AsJson, End, Project, Start, Token, Url


def doctor(url: Url = DEFAULT_URL, token: Token = None, project: Project = None) -> None:
    """Check the settings, schema, topic and subscription, and follow a test event through."""
    from meterline_cli.doctor import Doctor

    sys.exit(not Doctor(url, token, project).examine())


def rejections(
    start: Start = None,
    end: End = None,
    no_project: Annotated[
        bool, typer.Option("--no-project", help="Those whose project could not be told.")
    ] = False,
    as_json: AsJson = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
    project: Project = None,
) -> None:
    """List what the ingester refused, by reason and field. By default, of the last 30 days."""
    from meterline_cli.client import Client
    from meterline_cli.output import print_json, print_table

    client = Client(url, token, project)
    path = "/accounts/rejections" if no_project else client.path("/rejections")
    answer = client.call("GET", path, {"start": start, "end": end})
    if as_json:
        print_json(answer)
    else:
        print_table(answer["rejections"], empty="Nothing was refused in this window.")


def erase(
    name: Annotated[str, typer.Argument(help="The participant's name, exactly as recorded.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: Url = DEFAULT_URL,
    token: Token = None,
    project: Project = None,
) -> None:
    """Remove a person's name from a project for good. Their usage stays, as unknown."""
    from meterline_cli.client import Client

    client = Client(url, token, project)
    if not yes:
        typer.confirm(f"Erase {name!r} from {client.project!r}? This cannot be undone.", abort=True)
    answer = client.call("POST", client.path("/erasures"), json={"participant_name": name})
    print(f"Removed the name from {answer['events_changed']:,} events.")
