"""Styles and scripts, compressed once and cached by browsers until their content changes."""

import functools
import gzip
import hashlib
import re
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request, Response

from meterline_reports.errors import NotFoundError

WEB = Path(__file__).with_name("web")

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

router = APIRouter(include_in_schema=False)


@functools.cache
def _files() -> dict[str, Path]:
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    return {path.name: path for path in (*(WEB / "static").iterdir(), plotly)}


@functools.cache
def asset_url(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(_files()[name].read_bytes()).hexdigest()[:12]}"


@functools.cache
def map_style_ids() -> list[str]:
    """Unless these ids are taken, Plotly adds styles for maps, which the policy would block."""
    return re.findall(r'\.id="([0-9a-f]{64})"', _files()["plotly.min.js"].read_text("utf-8"))


@functools.cache
def _compressed(name: str) -> bytes:
    return gzip.compress(_files()[name].read_bytes(), 4)


@router.get("/static/{name}")
def get_asset(name: str, request: Request) -> Response:
    if (path := _files().get(name)) is None:
        raise NotFoundError("no such file")
    # During an upgrade, a process may be asked for the other release's file.
    is_current = asset_url(name).endswith(f"?{request.url.query}")
    headers = {
        "Cache-Control": "public, max-age=31536000, immutable" if is_current else "no-cache",
        "Vary": "Accept-Encoding",
        "X-Content-Type-Options": "nosniff",
    }
    if "gzip" in request.headers.get("accept-encoding", ""):
        headers["Content-Encoding"] = "gzip"
    content = _compressed(name) if "Content-Encoding" in headers else path.read_bytes()
    return Response(content, headers=headers, media_type=_TYPES[path.suffix])
