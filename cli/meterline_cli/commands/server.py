"""The commands that open the store: serve, ingest, worker and migrate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from meterline_cli import data_folder
from meterline_cli.errors import CommandError
from meterline_cli.options import DEFAULT_PORT, Data, Host, Port

if TYPE_CHECKING:
    from meterline_cli.settings import Settings

_SERVING = """Meterline is serving {url}
To sign in to the dashboard, open that address and paste the admin token, which is in {where}
To let someone else in: meterline token link NAME --project PROJECT --scope usage,billing"""


def serve(
    data: Data = None,
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    worker: Annotated[bool, Option(help="Also build rollups and send alerts.")] = True,
) -> None:
    """Run the API, the dashboard, HTTP ingest, the worker and, if one is set, the subscriber."""
    from meterline_cli.app import create_app
    from meterline_cli.process import Process, listen
    from meterline_cli.settings import load_settings

    settings = load_settings()
    if settings.pubsub_subscription and not (settings.clickhouse_url or data):
        raise CommandError(
            "a subscription needs METERLINE_CLICKHOUSE_URL or an explicit --data, so that a "
            "forgotten setting cannot drain it onto this machine's disk"
        )
    if settings.clickhouse_url and not settings.admin_token:
        raise CommandError("with METERLINE_CLICKHOUSE_URL, set METERLINE_ADMIN_TOKEN too")
    folder = data or data_folder.default_folder()
    listener, url = listen(host, port)
    with listener, Process(settings, folder) as process:
        store = process.open_store()
        admin_token, where = _admin_token(settings, folder)
        process.start_api(create_app(store, process.start_pipeline(store), admin_token), listener)
        if worker:
            process.start_worker(store, url)
        print(_SERVING.format(url=url, where=where), flush=True)
        process.wait()


def ingest() -> None:
    """Run the subscriber alone, against a ClickHouse server. Run any number."""
    from meterline_cli.process import Process

    settings = _server_settings("ingest")
    if not settings.pubsub_subscription:
        raise CommandError("set METERLINE_PUBSUB_SUBSCRIPTION")
    with Process(settings, None) as process:
        process.start_pipeline(process.open_store())
        print(f"Meterline is reading {settings.pubsub_subscription}", flush=True)
        process.wait()


def worker() -> None:
    """Build rollups and send alerts alone, against a ClickHouse server. One is enough."""
    from meterline_cli.process import Process

    with Process(_server_settings("worker"), None) as process:
        process.start_worker(process.open_store())
        print("Meterline's worker is running", flush=True)
        process.wait()


def migrate(
    data: Data = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what is pending.")] = False,
) -> None:
    """Bring the store's schema up to date. Safe to repeat."""
    from meterline_cli.process import open_store
    from meterline_cli.settings import load_settings
    from meterline_store import migrations

    with open_store(load_settings(), data) as store:
        names = migrations.pending(store) if dry_run else migrations.migrate(store)
    for name in names:
        print(f"{'Would apply' if dry_run else 'Applied'} {name}")
    if not names:
        print("The schema is up to date.")


def _server_settings(command: str) -> "Settings":
    from meterline_cli.settings import load_settings

    settings = load_settings()
    if not settings.clickhouse_url:
        raise CommandError(
            f"`meterline {command}` needs METERLINE_CLICKHOUSE_URL. An embedded store opens in one "
            "process only, and `meterline serve` does this work there."
        )
    return settings


def _admin_token(settings: "Settings", folder: Path) -> tuple[str, str]:
    if settings.admin_token:
        return settings.admin_token.get_secret_value(), "METERLINE_ADMIN_TOKEN"
    return data_folder.admin_token(folder), str(data_folder.token_path(folder))
