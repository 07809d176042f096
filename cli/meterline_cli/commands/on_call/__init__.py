"""The on-call commands."""

import typer

from meterline_cli.commands.on_call import failures

app = typer.Typer()
app.add_typer(failures.app, name="failures", rich_help_panel="On call")
