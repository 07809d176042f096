"""The list of commands."""

import typer

from meterline_cli.commands import (
    demo,
    finance,
    import_files,
    on_call,
    operations,
    pubsub,
    report,
    server,
    sync,
    token,
)

app = typer.Typer(
    help="Usage, cost and failures of managed LLM agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_RUN, _USE = "Run it", "Use a running server"
for command in (demo.demo, server.serve, server.ingest, server.worker, server.migrate):
    app.command(rich_help_panel=_RUN)(command)
app.add_typer(pubsub.app, name="pubsub", rich_help_panel=_RUN)

app.command(rich_help_panel=_USE)(report.report)
app.command("import", rich_help_panel=_USE)(import_files.import_files)
app.add_typer(token.app, name="token", rich_help_panel=_USE)
app.add_typer(sync.app, name="sync", rich_help_panel=_USE)
app.command(rich_help_panel=_USE)(operations.doctor)
app.command(rich_help_panel=_USE)(operations.rejections)
app.command(rich_help_panel=_USE)(operations.erase)
app.add_typer(finance.app)
app.add_typer(on_call.app)
