"""Hashes files, and writes them in one step."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

CHUNK_BYTES = 1 << 18


class Stamp(NamedTuple):
    """Changes when a file is written or replaced."""

    inode: int
    size: int
    changed_ns: int


def stamp_file(path: Path | bytes) -> Stamp | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return Stamp(status.st_ino, status.st_size, status.st_ctime_ns)


def hash_file(path: Path, *, without_last: int = 0) -> bytes | None:
    """Returns None for anything but a regular file that can be read."""
    digest = hashlib.sha256()
    try:
        if not path.is_file():
            return None
        with path.open("rb", buffering=0) as file:
            left = os.fstat(file.fileno()).st_size - without_last
            while left > 0 and (chunk := file.read(min(left, CHUNK_BYTES))):
                digest.update(chunk)
                left -= len(chunk)
    except OSError:
        return None
    return digest.digest()


@contextmanager
def replace_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Opens a new file that takes the place of `path` only if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe must stay what it is.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".dyntensor-{os.urandom(8).hex()}")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
