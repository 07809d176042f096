"""`meterline sync`: reads usage and failures from a provider's account."""

import hashlib
import os
import sqlite3
import time
from pathlib import Path
from typing import Annotated

import typer

from meterline import Exporter
from meterline.managed_agents.account import REQUESTS_PER_MINUTE, AccountReader, UndeliveredError
from meterline_cli.errors import CommandError

app = typer.Typer(help="Read usage and failures from a provider's account.", no_args_is_help=True)

_SDK_RETRIES = 4


class _PassError(CommandError):
    """A later pass may well succeed."""


@app.command("anthropic")
def sync_anthropic(
    project: Annotated[
        str, typer.Option(envvar="METERLINE_PROJECT", help="The project to record under.")
    ],
    follow: Annotated[bool, typer.Option("--follow", help="Keep looking for changes.")] = False,
    pause: Annotated[float, typer.Option(min=0, help="Seconds between passes.")] = 60,
    rate: Annotated[
        int, typer.Option(min=1, help="Requests a minute to Anthropic.")
    ] = REQUESTS_PER_MINUTE,
    checkpoint: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Where to resume. By default, in ~/.config/meterline."),
    ] = None,
) -> None:
    """Read the Managed Agents sessions that ANTHROPIC_API_KEY can see.

    Events go to METERLINE_URL with METERLINE_TOKEN, or to METERLINE_PUBSUB_TOPIC.
    """
    try:
        from anthropic import Anthropic
    except ImportError:
        raise CommandError("this command needs Anthropic's SDK: pip install anthropic") from None
    if not (key := os.environ.get("ANTHROPIC_API_KEY")):
        raise CommandError("set ANTHROPIC_API_KEY to a key of the workspace to read")
    if not (to := os.environ.get("METERLINE_PUBSUB_TOPIC") or os.environ.get("METERLINE_URL")):
        raise CommandError("set METERLINE_URL and METERLINE_TOKEN, or METERLINE_PUBSUB_TOPIC")
    try:
        exporter = Exporter(project)
    except ValueError as error:
        raise CommandError(str(error)) from None
    # One for each account, project and destination, so that none resumes another's reading.
    name = hashlib.sha256(f"{key} {project} {to}".encode()).hexdigest()[:16]
    checkpoint = checkpoint or Path(typer.get_app_dir("meterline"), f"anthropic-{name}.sqlite")
    with exporter, Anthropic(api_key=key, max_retries=_SDK_RETRIES) as client:
        reader = AccountReader(client, exporter, rate)
        while follow:
            try:
                _read(reader, checkpoint)
            except _PassError as error:
                typer.echo(f"meterline: {error}", err=True)
            time.sleep(pause)
        _read(reader, checkpoint)


def _read(reader: AccountReader, checkpoint: Path) -> None:
    from anthropic import APIError, AuthenticationError, PermissionDeniedError

    # An SDK error's own message is the provider's, and may quote anything.
    try:
        progress = reader.read_account(checkpoint)
    except (AuthenticationError, PermissionDeniedError) as error:
        raise CommandError(f"Anthropic refused ANTHROPIC_API_KEY ({error.status_code})") from None
    except APIError as error:
        raise _PassError(f"reading from Anthropic failed with {type(error).__name__}") from None
    except UndeliveredError as error:
        raise _PassError(str(error)) from None
    except (sqlite3.Error, OSError) as error:
        raise CommandError(f"cannot use the checkpoint {checkpoint}: {error}") from None
    typer.echo(f"Sessions: {progress.read} read, {progress.unchanged} unchanged.")
    if progress.failed:
        raise _PassError(f"sessions that were unreadable or refused: {progress.failed}")
