"""`meterline sync`: reads usage and failures from a provider's account."""

import hashlib
import os
import time
from pathlib import Path
from typing import Annotated, NoReturn

import typer

app = typer.Typer(help="Read usage and failures from a provider's account.", no_args_is_help=True)

_SECONDS_BETWEEN_PASSES = 60


@app.command("anthropic")
def sync_anthropic(
    project: Annotated[str, typer.Option(help="The project that the events belong to.")],
    follow: Annotated[bool, typer.Option("--follow", help="Look again every minute.")] = False,
    checkpoint: Annotated[
        Path | None,
        typer.Option(help="The file that says where to resume.", show_default="in your settings"),
    ] = None,
) -> None:
    """Read the Managed Agents sessions that ANTHROPIC_API_KEY can see.

    Events go to METERLINE_URL with METERLINE_TOKEN, or to METERLINE_PUBSUB_TOPIC.
    """
    try:
        from anthropic import Anthropic, APIError
    except ImportError:
        _stop("This command needs Anthropic's SDK: pip install anthropic")
    from meterline import Exporter
    from meterline.managed_agents.account import AccountReader, UndeliveredError

    if not (key := os.environ.get("ANTHROPIC_API_KEY")):
        _stop("Set ANTHROPIC_API_KEY to a key of the workspace to read.")
    try:
        exporter = Exporter(project)
    except ValueError as error:
        _stop(str(error))
    with exporter, Anthropic(api_key=key) as client:
        reader = AccountReader(client, exporter)
        while True:
            try:
                progress = reader.read_account(checkpoint or _default_checkpoint(project, key))
                typer.echo(f"Sessions: {progress.read} read, {progress.unchanged} unchanged.")
                problem = progress.failed and f"Unreadable or refused sessions: {progress.failed}."
            except UndeliveredError as error:
                problem = f"Stopped: {error}."
            except APIError as error:
                # The error's own message is the provider's, and may quote anything.
                problem = f"Stopped: reading from Anthropic failed with {type(error).__name__}."
                follow &= getattr(error, "status_code", None) not in (401, 403)
            if problem:
                typer.echo(problem, err=True)
            if not follow:
                raise typer.Exit(1 if problem else 0)
            time.sleep(_SECONDS_BETWEEN_PASSES)


def _default_checkpoint(project: str, key: str) -> Path:
    """One for each account, project and destination, so that none resumes another's reading."""
    destination = os.environ.get("METERLINE_PUBSUB_TOPIC") or os.environ.get("METERLINE_URL")
    name = hashlib.sha256(f"{key} {project} {destination}".encode()).hexdigest()[:16]
    return Path(typer.get_app_dir("meterline"), f"anthropic-{name}.sqlite")


def _stop(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
