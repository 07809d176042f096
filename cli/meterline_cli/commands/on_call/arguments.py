"""Arguments that the on-call commands share."""

import re
from typing import Annotated

import typer


def _fingerprint(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{16}", text):
        raise typer.BadParameter("must be 16 hexadecimal digits, as `meterline failures` lists")
    return text


Fingerprint = Annotated[
    str, typer.Argument(parser=_fingerprint, metavar="FINGERPRINT", help="The issue's.")
]
Offset = Annotated[int, typer.Option(help="Skip this many rows.")]


def refuse_misplaced_options(context: typer.Context) -> None:
    """An ignored `--project` before a subcommand would have it act on the wrong project."""
    for name in context.params:
        source = context.get_parameter_source(name)
        if source is not None and source.name == "COMMANDLINE":
            raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")
