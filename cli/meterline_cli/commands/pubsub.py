"""meterline pubsub."""

import typer

from meterline_cli.errors import CommandError

app = typer.Typer(help="Set up Pub/Sub.", no_args_is_help=True)


@app.command()
def create() -> None:
    """Create METERLINE_PUBSUB_TOPIC and METERLINE_PUBSUB_SUBSCRIPTION, with safe settings."""
    from meterline_cli.process import google_errors
    from meterline_cli.settings import load_settings
    from meterline_ingester.topic import create_topic_and_subscription

    settings = load_settings()
    topic, subscription = settings.pubsub_topic, settings.pubsub_subscription
    if not (topic and subscription):
        raise CommandError("set METERLINE_PUBSUB_TOPIC and METERLINE_PUBSUB_SUBSCRIPTION")
    with google_errors():
        created = create_topic_and_subscription(topic, subscription)
    for name in (topic, subscription):
        print(f"Created {name}" if name in created else f"{name} exists already, and is unchanged")
