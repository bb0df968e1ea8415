"""Runs the compiler in a child process, where nothing that it does can harm this one."""

from __future__ import annotations

import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, TypeAlias

from dyntensor.errors import CompileError
from dyntensor.files import CHUNK_BYTES
from dyntensor.tools import WORKER

if TYPE_CHECKING:
    from dyntensor.compiler import Progress

Field: TypeAlias = str | bytes

SOURCE_DESCRIPTOR = 3
_LENGTH = struct.Struct("=Q")
_POLL_MILLISECONDS = 100
_LAST_WORDS_BYTES = 2000


def run_worker(
    request: Iterable[Sequence[Field]], progress: Progress | None, source: int | None = None
) -> bytes:
    """Returns the result. The child has the file `source` at `SOURCE_DESCRIPTOR`."""
    with ExitStack() as cleanup:
        try:
            worker = _Worker(cleanup, source)
        except OSError as error:
            raise CompileError(f"cannot start the compiler, {WORKER}: {error.strerror}") from None
        worker.send(field for record in request for field in record)
        fields = worker.receive()
        for kind, text in zip(fields, fields, strict=False):
            if kind == b"progress":
                if progress:
                    progress(text.decode())
                continue
            # A user's passes may have printed.
            if worker.printed and sys.stderr:
                sys.stderr.write(_decode(worker.printed))
            if kind == b"error":
                raise CompileError(_decode(text))
            return text
        raise CompileError(worker.explain_end())


def _decode(text: bytes | bytearray) -> str:
    return text.decode(errors="backslashreplace")


class _Worker:
    """One child process, which ends with `cleanup` or with the thread that started it.

    Another thread may fork at any moment, and its child then keeps our descriptors open. So
    nothing here waits for the end of a stream, as `subprocess` does.
    """

    def __init__(self, cleanup: ExitStack, source: int | None) -> None:
        self.printed = bytearray()
        self._has_ended = False
        self._exit_code: int | None = None
        self._channel, their_channel = map(cleanup.enter_context, socket.socketpair())
        self._stderr, their_stderr = map(cleanup.enter_context, socket.socketpair())
        for end in self._channel, their_channel, self._stderr, their_stderr:
            end.setblocking(True)
        places = {0: their_channel.fileno(), 2: their_stderr.fileno()}
        if source is not None:
            # Above the places, in case the program has closed its standard streams.
            places[SOURCE_DESCRIPTOR] = os.dup(source)
            cleanup.callback(os.close, places[SOURCE_DESCRIPTOR])
        # In a group of its own it misses Ctrl-C, whose meaning is for this process to decide.
        self._pid = os.posix_spawn(
            WORKER,
            [WORKER.name],
            dict(os.environb),
            file_actions=[(os.POSIX_SPAWN_DUP2, file, place) for place, file in places.items()],
            setpgroup=0,
        )
        cleanup.callback(self._stop)
        their_channel.close()
        their_stderr.close()

    def send(self, fields: Iterable[Field]) -> None:
        # If the child has ended, `receive` finds out why.
        with suppress(ConnectionError):
            for field in fields:
                data = field.encode(errors="backslashreplace") if isinstance(field, str) else field
                self._channel.sendall(_LENGTH.pack(len(data)), socket.MSG_NOSIGNAL)
                self._channel.sendall(data, socket.MSG_NOSIGNAL)

    def receive(self) -> Iterator[bytes]:
        pending = bytearray()
        for chunk in self._receive_chunks():
            pending += chunk
            while len(pending) >= _LENGTH.size:
                end = _LENGTH.size + _LENGTH.unpack_from(pending)[0]
                if len(pending) < end:
                    break
                yield bytes(pending[_LENGTH.size : end])
                del pending[:end]

    def explain_end(self) -> str:
        code = self._exit_code
        if code == -signal.SIGKILL:
            how = "was killed, perhaps for lack of memory"
        elif code is not None and code < 0:
            how = f"crashed ({signal.strsignal(-code)})"
        else:
            how = "ended without a result"
        return f"the compiler {how}\n{_decode(self.printed[-_LAST_WORDS_BYTES:])}".rstrip()

    def _receive_chunks(self) -> Iterator[bytes]:
        """Ends when the child has ended, and all that it wrote is read."""
        poller = select.poll()
        for stream in self._stderr, self._channel:
            poller.register(stream, select.POLLIN)
        while True:
            ready = dict(poller.poll(0 if self._has_ended else _POLL_MILLISECONDS))
            # What was printed before a reply is read before it.
            stream = self._stderr if self._stderr.fileno() in ready else self._channel
            if not ready:
                if self._has_ended:
                    return
                self._wait(os.WNOHANG)
            elif not (chunk := _read(stream)):
                poller.unregister(stream)
            elif stream is self._stderr:
                self.printed += chunk
            else:
                yield chunk

    def _wait(self, flags: int = 0) -> None:
        try:
            pid, status = os.waitpid(self._pid, flags)
        except ChildProcessError:
            # The program ignores SIGCHLD, or waits for all children itself.
            self._has_ended = True
            return
        if pid:
            self._has_ended, self._exit_code = True, os.waitstatus_to_exitcode(status)

    def _stop(self) -> None:
        if not self._has_ended:
            self._wait(os.WNOHANG)
        if not self._has_ended:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            self._wait()


def _read(stream: socket.socket) -> bytes:
    try:
        return stream.recv(CHUNK_BYTES)
    except ConnectionResetError:
        # The child has left some of the request unread.
        return b""
