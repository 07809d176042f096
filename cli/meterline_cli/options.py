"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_PORT = 8400
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"

_CONNECTION = "Connection"
Url = Annotated[
    str, Option(envvar="METERLINE_URL", help="The server.", rich_help_panel=_CONNECTION)
]
Token = Annotated[
    str | None,
    Option(
        envvar="METERLINE_TOKEN",
        help="By default, the admin token of a local `meterline serve`.",
        rich_help_panel=_CONNECTION,
    ),
]
Project = Annotated[
    str | None,
    Option(
        envvar="METERLINE_PROJECT",
        help="By default, the only project that the token can see.",
        rich_help_panel=_CONNECTION,
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the API's answer instead of a table.")]
Start = Annotated[str | None, Option(help="ISO 8601 date or time.")]
End = Annotated[str | None, Option(help="Exclusive. By default, now.")]
Zone = Annotated[str | None, Option("--tz", help="IANA time zone. By default, UTC.")]
Agent = Annotated[str | None, Option(help="An agent's id or name.")]

Data = Annotated[
    Path | None,
    Option(file_okay=False, help="The embedded store's folder. By default, under ~/.local/share."),
]
Host = Annotated[str, Option(help="The address to bind.")]
Port = Annotated[int, Option(min=0, max=65535)]

Interval = Annotated[str | None, Option(help="hour, day, week or month.")]
GroupBy = Annotated[
    str | None,
    Option(
        help="Comma-separated: agent, user, provider, model, usage_type, session, room, "
        "charged_principal, service_account, annotation:KEY."
    ),
]
