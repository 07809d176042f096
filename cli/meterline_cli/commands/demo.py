"""meterline demo."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from meterline_cli import data_folder
from meterline_cli.options import DEFAULT_PORT, Port

_TO_TRY = """
Meterline's demo is serving {url}. Open the dashboard:

  {link}

That link works once, within ten minutes; the token below signs in too. In another terminal, try:

  export METERLINE_URL={url} METERLINE_TOKEN={token}
  {meterline} report cost_by_agent
  {meterline} report llm_proxy_usage_by_agent_user --limit 10
  {meterline} report cost --agent pricing-assistant --group-by model,usage_type
  {meterline} failures

Ctrl-C stops it."""


def demo(
    data: Annotated[
        Path | None, Option(file_okay=False, help="The demo's store goes in `demo` under this.")
    ] = None,
    port: Port = DEFAULT_PORT,
) -> None:
    """Serve example history and live example agents, apart from any real data."""
    from meterline_cli.app import create_app
    from meterline_cli.demo.live import LiveAgents
    from meterline_cli.demo.setup import set_up, sign_in_link
    from meterline_cli.process import Process, listen
    from meterline_cli.settings import Settings

    folder = data / "demo" if data else data_folder.default_folder("demo")
    listener, url = listen("127.0.0.1", port)
    # The environment is not read: it may name a real server or subscription.
    with listener, Process(Settings.model_construct(), folder) as process:
        store = process.open_store()
        pipeline, token = process.start_pipeline(store), data_folder.admin_token(folder)
        print("Loading example history...", flush=True)
        set_up(store, pipeline)
        process.start_api(create_app(store, pipeline, token), listener)
        process.start_worker(store, url)
        process.callback(LiveAgents(url, token, str(folder / "spool")).close)
        link, command = sign_in_link(store, token, url), shlex.quote(sys.argv[0])
        print(_TO_TRY.format(url=url, link=link, token=token, meterline=command), flush=True)
        process.wait()
