"""Undelivered batches on disk: bounded, private to the user, and shared by processes."""

import fcntl
import hashlib
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from meterline.delivery.batches import Batch, footprint

BUDGETS = {
    "usage": 256 * 2**20,
    "activity": 32 * 2**20,
    "failure": 64 * 2**20,
    "dropped": 32 * 2**20,
}
"""Bytes for each kind of event, so that a storm of one kind pushes out no other."""

_NAME = re.compile(rf"({'|'.join(BUDGETS)})-([0-9]+)-([0-9]+)-[0-9a-f]+\.jsonl\.gz")
_UNFINISHED = ".part"
_ABANDONED_SECONDS = 3600


def spool_folder(root: str | os.PathLike[str] | None, address: str, project_id: str) -> Path:
    """A folder for one project at one destination. The token is no part of it, so it can change."""
    state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    root = root or os.environ.get("METERLINE_SPOOL_DIR") or f"{state}/meterline/spool"
    digest = hashlib.sha256(f"{address}\n{project_id}".encode()).hexdigest()[:32]
    return Path(os.path.abspath(os.path.expanduser(root)), digest)


class Entry(NamedTuple):
    """What a file's name says of its batch."""

    name: str
    kind: str
    events: int
    size: int


class Spool:
    """A batch is one file, written whole under another name and locked while it is being sent."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def store(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Writes those that fit their budget, yielding each once it is safe. May raise OSError."""
        self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._folder.mkdir(0o700, exist_ok=True)
        used = Counter[str]()
        for entry in self._list():
            used[entry.kind] += footprint(entry.size)
        for batch in batches:
            size = footprint(len(batch.body))
            if used[batch.kind] + size <= BUDGETS[batch.kind]:
                self._write(batch)
                used[batch.kind] += size
                yield batch

    def entries(self) -> list[Entry]:
        """Shuffled, so that a batch on which the destination always fails holds up no other."""
        try:
            entries = self._list()
        except OSError:
            return []
        return sorted(entries, key=lambda _: os.urandom(4))

    @contextmanager
    def claim(self, entry: Entry) -> Iterator[Batch | None]:
        """The batch, or None if another exporter has it. It is removed unless the block raises.

        On a disk that has become read-only, nothing can be claimed.
        """
        path = self._folder / entry.name
        try:
            file = path.open("r+b")
        except OSError:
            yield None
            return
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                body = file.read() if path.exists() else None
            except OSError:
                body = None
            if body is None:
                yield None
                return
            try:
                yield Batch(entry.kind, entry.events, body)
                path.unlink(missing_ok=True)
            finally:
                # Closing would not release the lock while a forked child shares the file.
                fcntl.flock(file, fcntl.LOCK_UN)

    def _list(self) -> list[Entry]:
        status = self._folder.stat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise PermissionError("the spool's folder is not private to this user")
        entries = []
        for name in os.listdir(self._folder):
            if found := _NAME.fullmatch(name):
                entries.append(Entry(name, found[1], int(found[2]), int(found[3])))
            elif name.endswith(_UNFINISHED):
                self._remove_if_abandoned(self._folder / name)
        return entries

    def _write(self, batch: Batch) -> None:
        name = f"{batch.kind}-{batch.events}-{len(batch.body)}-{os.urandom(12).hex()}.jsonl.gz"
        unfinished = self._folder / (name + _UNFINISHED)
        try:
            descriptor = os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(descriptor, "wb") as file:
                file.write(batch.body)
            unfinished.rename(self._folder / name)
        finally:
            unfinished.unlink(missing_ok=True)

    @staticmethod
    def _remove_if_abandoned(path: Path) -> None:
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()
