"""The window and filters of the usage reports, as options of any command that reads usage."""

import functools
import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

from meterline_cli.options import End, Start, Zone

Filters = dict[str, str]
"""The API's parameters, for the options that were given."""


def _filter(text: str) -> Any:
    return Option(help=text, rich_help_panel="Filters")


_Match = Annotated[str | None, _filter("Only this one.")]


def _options(
    start: Start = None,
    end: End = None,
    tz: Zone = None,
    agent: Annotated[str | None, _filter("An agent's id or name.")] = None,
    user: Annotated[str | None, _filter("One participant's name.")] = None,
    users: Annotated[str | None, _filter("Participants' names, comma-separated.")] = None,
    participant_kind: Annotated[
        Literal["user", "anonymous", "unknown"] | None, _filter("Only this kind.")
    ] = None,
    provider: _Match = None,
    model: _Match = None,
    usage_type: _Match = None,
    session: _Match = None,
    room: _Match = None,
    charged_principal: _Match = None,
    service_account: _Match = None,
    annotation: Annotated[list[str] | None, _filter("KEY=VALUE. Give it again for more.")] = None,
    without: Annotated[
        str | None, _filter("Dimensions that have no value, such as agent or annotation:team.")
    ] = None,
) -> None:
    """Only its signature is used: Typer reads options from signatures."""


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options in the place of the command's parameter `filters`, and passes them in it."""
    options = inspect.signature(_options).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        filters = {name: given.pop(name) for name in options}
        filters["annotations"] = _as_json(filters.pop("annotation"))
        command(filters={k: v for k, v in filters.items() if v is not None}, **given)

    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for each in (options.values() if own.name == "filters" else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def split_annotation(pair: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not (key and equals):
        raise BadParameter("write it as KEY=VALUE", param_hint="--annotation")
    return key, value


def _as_json(annotations: list[str] | None) -> str | None:
    if not annotations:
        return None
    pairs = dict(map(split_annotation, annotations))
    if len(pairs) < len(set(annotations)):
        raise BadParameter("a call has one value for each key", param_hint="--annotation")
    return json.dumps(pairs)
