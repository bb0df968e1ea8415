"""Keeps compiled models on disk.

An entry is a library with its own checksum appended, named by a hash of all that went into it.
Which external weights a model reads is known only after compiling it, so their names are kept
in a list of their own, under the hash of everything else. Files appear by renaming, so readers
and writers need no lock.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dyntensor import _runtime
from dyntensor.errors import CompileError
from dyntensor.files import hash_file, replace_file, stamp_file
from dyntensor.tools import WORKER

if TYPE_CHECKING:
    from dyntensor.options import Options
    from dyntensor.source import Source

DRAFT_PREFIX = "dyntensor-draft-"
_DEFAULT_MEGABYTES = 4096
_CHECKSUM_BYTES = 32
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}\.(so|files)")
_SECONDS_UNTIL_ABANDONED = 24 * 3600


@functools.cache
def _identify_compiler() -> bytes:
    """Returns the start of the compiler's program, which holds its build ID."""
    with suppress(OSError), WORKER.open("rb") as file:
        return file.read(4096)
    return b""


def _get_folder() -> str:
    folder = os.environ.get("DYNTENSOR_CACHE_DIR")
    if folder is not None:
        return os.path.expanduser(folder)
    # The XDG specification has relative paths ignored.
    for home in os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"):
        if os.path.isabs(home):
            return os.path.join(home, "dyntensor")
    return ""


def _hash(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


def _get_checksum(library: Path, entry: Path, without_last: int = 0) -> bytes:
    return _hash(hash_file(library, without_last=without_last) or b"", os.fsencode(entry.name))


class Cache:
    """The place of one model, with one set of options, in the cache."""

    def __init__(self, folder: Path, source: Source, options: Options) -> None:
        self.folder = folder
        self._source = source
        self._options = options
        self._began = time.time_ns()
        self._libraries = [stamp_file(path) for path in options.libraries if b"/" in path]

    @classmethod
    def open(cls, source: Source, options: Options) -> Cache | None:
        """Returns None if the cache is turned off, or cannot tell when the entry is stale."""
        folder = _get_folder()
        if not folder or options.passes or options.skipped_passes or source.is_too_large():
            return None
        with suppress(OSError):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        return cls(Path(folder), source, options)

    def find(self) -> Path | None:
        """Returns an undamaged library, if there is one."""
        key = self._get_key()
        listing = self._get_listing(key)
        try:
            names = listing.read_bytes().split(b"\0") if listing.exists() else []
            entry = self._get_entry(key, names)
            with entry.open("rb") as file:
                file.seek(-_CHECKSUM_BYTES, os.SEEK_END)
                if file.read() != _get_checksum(entry, entry, _CHECKSUM_BYTES):
                    return None
        except OSError:
            return None
        with suppress(OSError):
            os.utime(entry)
            os.utime(listing)
        return entry

    def store(self, library: Path, external_files: list[bytes]) -> None:
        """Moves in a library from the cache's own file system, if nothing is in the way."""
        with suppress(OSError, CompileError):
            if library.stat().st_size + _CHECKSUM_BYTES > _get_limit():
                return
            key = self._get_key()
            entry = self._get_entry(key, external_files)
            # Files that changed meanwhile may not be those that were compiled.
            if self._source.has_changed() or any(
                self._locate(name).stat().st_ctime_ns > self._began for name in external_files
            ):
                return
            checksum = _get_checksum(library, entry)
            with library.open("ab") as file:
                file.write(checksum)
            if external_files:
                with replace_file(self._get_listing(key)) as file:
                    file.write(b"\0".join(external_files))
            library.replace(entry)
            self._trim()

    def _get_key(self) -> bytes:
        source, options = self._source, self._options
        return _hash(
            source.digest(),
            # The errors of a program in MLIR name its file.
            os.fsencode(source.path.name) if source.is_mlir else b"",
            repr((options, self._libraries)).encode(),
            _runtime.cpu_features().encode() if "host" in options.cpu.split(",") else b"",
            _identify_compiler(),
        )

    def _locate(self, name: bytes) -> Path:
        return self._source.path.parent / os.fsdecode(name)

    def _get_listing(self, key: bytes) -> Path:
        return self.folder / f"{key.hex()}.files"

    def _get_entry(self, key: bytes, external_files: list[bytes]) -> Path:
        digests = [hash_file(self._locate(name)) or b"" for name in external_files]
        return self.folder / f"{_hash(key, *external_files, *digests).hex()}.so"

    def _trim(self) -> None:
        """Deletes the entries used longest ago, and what killed compilers have left."""
        entries = []
        for file in os.scandir(self.folder):
            with suppress(OSError):
                status = file.stat()
                if _ENTRY_NAME.fullmatch(file.name):
                    entries.append((status.st_mtime_ns, status.st_size, file.path))
                elif (
                    file.name.startswith(DRAFT_PREFIX)
                    and time.time() - status.st_mtime > _SECONDS_UNTIL_ABANDONED
                ):
                    for draft in os.scandir(file):
                        os.unlink(draft)
                    os.rmdir(file)
        room = limit = _get_limit()
        for _, size, path in sorted(entries, reverse=True):
            # One that could never fit, as from a process with another limit, displaces no others.
            if size <= limit:
                room -= size
            if size > limit or room < 0:
                Path(path).unlink(missing_ok=True)


def _get_limit() -> int:
    text = os.environ.get("DYNTENSOR_CACHE_MB", "").strip() or str(_DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise ValueError(f"DYNTENSOR_CACHE_MB must be a whole number of megabytes, not {text!r}")
    return int(text) << 20
