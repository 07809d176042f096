"""The finance commands."""

import typer

app = typer.Typer()
