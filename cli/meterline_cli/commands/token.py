"""meterline token."""

from typing import Annotated
from urllib.parse import quote

import typer

from meterline_cli.options import DEFAULT_URL, AsJson, Project, Token, Url

app = typer.Typer(help="A project's tokens and sign-in links.", no_args_is_help=True)

Scopes = Annotated[
    list[str],
    typer.Option(help="ingest, usage, billing, pricing, triage or admin. Repeat for more."),
]


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.")],
    scope: Scopes,
    expires_in: Annotated[int | None, typer.Option(help="Seconds. By default, never.")] = None,
    url: Url = DEFAULT_URL,
    token: Token = None,
    project: Project = None,
) -> None:
    """Print a new token. It cannot be shown again."""
    from meterline_cli.client import Client

    client = Client(url, token, project)
    body = {"name": name, "scopes": ",".join(scope).split(","), "expires_in": expires_in}
    print(client.call("POST", client.path("/tokens"), json=body)["token"])


@app.command()
def link(
    name: Annotated[str, typer.Argument(help="Who will sign in.")],
    scope: Scopes,
    url: Url = DEFAULT_URL,
    token: Token = None,
    project: Project = None,
) -> None:
    """Print a link that signs one viewer in to the dashboard, once, within ten minutes."""
    from meterline_cli.client import Client

    client = Client(url, token, project)
    body = {"name": name, "scopes": ",".join(scope).split(",")}
    print(client.url + client.call("POST", client.path("/sign-in-links"), json=body)["path"])


@app.command("list")
def list_tokens(
    as_json: AsJson = False, url: Url = DEFAULT_URL, token: Token = None, project: Project = None
) -> None:
    """List the tokens that are in force."""
    from meterline_cli.client import Client
    from meterline_cli.output import print_json, print_table

    client = Client(url, token, project)
    answer = client.call("GET", client.path("/tokens"))
    if as_json:
        print_json(answer)
    else:
        print_table(answer["tokens"], empty="The project has no tokens.")


@app.command()
def revoke(
    token_id: Annotated[str, typer.Argument(help="From `meterline token list`.")],
    url: Url = DEFAULT_URL,
    token: Token = None,
    project: Project = None,
) -> None:
    """Revoke a token."""
    from meterline_cli.client import Client

    client = Client(url, token, project)
    client.call("DELETE", client.path(f"/tokens/{quote(token_id, safe='')}"))
    print("Revoked.")
