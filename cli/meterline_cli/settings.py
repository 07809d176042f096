"""A server process's settings, from `METERLINE_*` environment variables."""

from typing import Annotated

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from meterline_cli.errors import CommandError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="METERLINE_", env_ignore_empty=True)

    clickhouse_url: SecretStr | None = None
    admin_token: SecretStr | None = None
    public_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    """Where people reach the dashboard, for the links in alerts."""
    usage_retention_months: Annotated[int, Field(ge=1, le=600)] | None = None
    pubsub_topic: Annotated[str, Field(pattern=r"^projects/[^/]+/topics/[^/]+$")] | None = None
    pubsub_subscription: (
        Annotated[str, Field(pattern=r"^projects/[^/]+/subscriptions/[^/]+$")] | None
    ) = None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"METERLINE_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise CommandError("\n".join(problems)) from None
