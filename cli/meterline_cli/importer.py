"""Sends a file of events to the server in batches, in flat memory."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from meterline.vocabulary import MAX_LINE_BYTES
from meterline_cli.client import Client
from meterline_cli.errors import CommandError

_BATCH_BYTES = 16 * 2**20
_BATCH_LINES = 200_000
_GZIP_MAGIC = b"\x1f\x8b"


def import_file(client: Client, path: Path) -> tuple[int, int]:
    """Names each bad line on standard error, and returns the numbers accepted and rejected."""
    accepted = rejected = lines_before = 0
    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with path.open("rb") as raw, bar:
        task = bar.add_task("Importing", total=path.stat().st_size or None)
        content = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        try:
            for lines in _batches(content):
                receipt = client.call("POST", "/v1/events", body=b"".join(lines))
                accepted, rejected = accepted + receipt["accepted"], rejected + receipt["rejected"]
                for error in receipt["errors"]:
                    cause = ": ".join(filter(None, (error["field"], error["reason"])))
                    print(f"{path}: line {lines_before + error['line']}: {cause}", file=sys.stderr)
                if unlisted := receipt["rejected"] - len(receipt["errors"]):
                    print(f"{path}: and {unlisted:,} more bad lines", file=sys.stderr)
                lines_before += len(lines)
                bar.update(task, completed=raw.tell() if raw.seekable() else 0)
        except (OSError, EOFError, zlib.error, CommandError) as error:
            raise CommandError(
                f"{path}: stopped after line {lines_before:,}, with {accepted:,} events stored: "
                f"{error}. Importing the file again counts nothing twice."
            ) from None
    return accepted, rejected


def _batches(content: BufferedIOBase) -> Iterator[list[bytes]]:
    """Whole lines. What was read before a file breaks off is given before the error."""
    lines: list[bytes] = []
    size = 0
    try:
        # Of a line that is too long, only enough is sent for the server to say so.
        while line := content.readline(MAX_LINE_BYTES + 2):
            if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                while (rest := content.readline(MAX_LINE_BYTES)) and not rest.endswith(b"\n"):
                    pass
                line += b"\n"
            lines.append(line)
            size += len(line)
            if size >= _BATCH_BYTES or len(lines) >= _BATCH_LINES:
                yield lines
                lines, size = [], 0
    except (OSError, EOFError, zlib.error):
        yield lines
        raise
    yield lines
