"""Answers a request with a file."""

import contextlib
import re
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import IO, Literal

from fastapi.responses import StreamingResponse

from meterline_reports.errors import UnavailableError
from meterline_reports.finance.exports.table import Table

FileFormat = Literal["csv", "parquet", "xlsx"]
Format = Literal["json", FileFormat]

_MEDIA_TYPES: dict[FileFormat, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
FILE_ANSWER: dict[int | str, dict[str, object]] = {
    200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}
}
"""For a route's `responses`."""


def download(table: Table, file_format: FileFormat) -> StreamingResponse:
    """The file is finished on disk first, so a failure is an error and never half a file."""
    with contextlib.ExitStack() as unless_sent:
        try:
            file = unless_sent.enter_context(TemporaryFile())
            _writer(file_format)(table, file)
            size = file.seek(0, 2)
        except OSError as error:
            raise UnavailableError(f"the server cannot write the file: {error.strerror}") from None
        unless_sent.pop_all()
    name = re.sub(r"[^\w-]+", "-", table.title, flags=re.ASCII)
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{name}.{file_format}"',
    }
    if table.unpriced_left_out:
        headers["Meterline-Unpriced-Calls"] = str(table.unpriced_left_out)
    return StreamingResponse(_chunks(file), media_type=_MEDIA_TYPES[file_format], headers=headers)


def _writer(file_format: FileFormat) -> Callable[[Table, IO[bytes]], None]:
    # Imported here so that a server starts without polars.
    from meterline_reports.finance.exports.frames import write_csv, write_parquet
    from meterline_reports.finance.exports.workbook import write_workbook

    return {"csv": write_csv, "parquet": write_parquet, "xlsx": write_workbook}[file_format]


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**20):
            yield chunk
