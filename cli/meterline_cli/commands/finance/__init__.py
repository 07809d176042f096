"""The finance commands."""

import typer

from meterline_cli.commands.finance import budgets, costs, export, prices, reprice, statements

app = typer.Typer()

_PANEL = "Finance"
for command in (
    export.export,
    statements.statement,
    statements.close,
    costs.calls,
    costs.savings,
    reprice.reprice,
):
    app.command(rich_help_panel=_PANEL)(command)
app.add_typer(prices.app, name="prices", rich_help_panel=_PANEL)
app.add_typer(budgets.app, name="budgets", rich_help_panel=_PANEL)
