"""The folder that holds the embedded store and the admin token."""

import os
import secrets
from pathlib import Path


def default_folder(name: str = "data") -> Path:
    home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(home) / "meterline" / name


def store_path(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "clickhouse"
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def token_path(folder: Path) -> Path:
    return folder / "admin-token"


def admin_token(folder: Path) -> str:
    """Made on first use, and readable only by its owner."""
    path = token_path(folder)
    path.touch(mode=0o600)
    if not (token := path.read_text().strip()):
        token = f"ml_admin_{secrets.token_urlsafe(32)}"
        path.write_text(token + "\n")
    return token
