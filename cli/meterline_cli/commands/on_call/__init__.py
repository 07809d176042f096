"""The on-call commands."""

import typer

from meterline_cli.commands.on_call import alerts, failures, locate

_PANEL = "On call"

app = typer.Typer()
app.add_typer(failures.app, name="failures", rich_help_panel=_PANEL)
app.command(rich_help_panel=_PANEL)(locate.locate)
app.add_typer(alerts.app, name="alerts", rich_help_panel=_PANEL)
