"""Says what a long compilation is doing."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dyntensor.compiler import Progress

_QUIET_SECONDS = 2.0


def printable(text: str) -> str:
    """Escapes control characters, so that a name from a model cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


@contextmanager
def show_progress(subject: str) -> Iterator[Progress]:
    """Says on standard error what is being done, once it has taken a while."""
    activity = "starting"
    is_done = threading.Event()
    is_terminal = sys.stderr.isatty()

    def update(new_activity: str) -> None:
        nonlocal activity
        activity = new_activity

    def watch() -> None:
        began, shown = time.monotonic(), ""
        while not is_done.wait(0.25 if shown else _QUIET_SECONDS):
            line = f"{printable(subject)}: {activity} ({time.monotonic() - began:.0f} s)"
            if is_terminal:
                print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            elif activity != shown:
                print(line, file=sys.stderr, flush=True)
            shown = activity
        if is_terminal and shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    watcher = threading.Thread(target=watch)
    # The work goes on in silence if no thread can start.
    with suppress(RuntimeError):
        watcher.start()
    try:
        yield update
    finally:
        is_done.set()
        if watcher.is_alive():
            watcher.join()
