"""The subprocess runner: a deadline, bounded output, and no process left behind."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from xgate.model.faults import SourceChanged, SourceSilent, SourceUnreachable

MOST_BYTES = 8 * 2**20
KEPT_ERROR_BYTES = 4096

# Becomes the command, whose words it never interprets, and leaves a watcher in its group. The
# watcher waits on a pipe that only we hold open, so it ends the group even if we are killed.
TETHER = """exec 3<&0 </dev/null
(read -r _ <&3; kill -9 0) >/dev/null 2>&1 &
exec "$@" 3<&-"""
NOT_STARTED = (126, 127)  # the shell's exit codes


class Finished(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: str  # its last part


async def run(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    seconds: float,
    on_line: Callable[[bytes], None] = lambda line: None,
) -> Finished:
    """Runs `command` in a process group of its own, which is ended however this call ends.

    Raises SourceFailure, or whatever `on_line` raised.
    """
    theirs, ours = os.pipe()
    try:
        tethered = ["/bin/sh", "-c", TETHER, "sh", *command]
        finished = await _run(tethered, environment, folder, theirs, seconds, _Listener(on_line))
    finally:
        os.close(theirs)
        os.close(ours)
    if finished.exit_code in NOT_STARTED and not finished.stdout:
        raise SourceUnreachable("it could not be started")
    return finished


async def _run(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    stdin: int,
    seconds: float,
    listener: "_Listener",
) -> Finished:
    try:
        process, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: listener,
            *command,
            env=dict(environment),
            cwd=folder,
            stdin=stdin,
            start_new_session=True,
        )
    except OSError:
        raise SourceUnreachable("it could not be started") from None
    try:
        async with asyncio.timeout(seconds):
            await listener.over.wait()
            _end_group(process.get_pid())  # a child left behind would hold the pipes open
            if listener.failure is None:
                await listener.drained.wait()
    except TimeoutError:
        raise SourceSilent(f"no answer within {seconds:g} s") from None
    finally:
        _end_group(process.get_pid())
        await listener.exited.wait()
        process.close()
    if listener.failure is not None:
        raise listener.failure
    stderr = listener.stderr.decode(errors="replace")
    return Finished(process.get_returncode() or 0, bytes(listener.stdout), stderr)


def _end_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS says either
        os.killpg(leader, signal.SIGKILL)


class _Listener(asyncio.SubprocessProtocol):
    """asyncio's streams would wait for the pipes to close before they report an exit."""

    def __init__(self, on_line: Callable[[bytes], None]) -> None:
        self.stdout = bytearray()
        self.stderr = b""
        self.failure: Exception | None = None
        self.over = asyncio.Event()  # it exited, or must be stopped
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self._on_line = on_line
        self._line_start = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-KEPT_ERROR_BYTES:]
        elif len(self.stdout) + len(data) > MOST_BYTES:
            self._fail(SourceChanged("its output was larger than 8 MiB"))
        else:
            self.stdout += data
            if b"\n" in data:
                self._hand_over(self.stdout.rindex(b"\n") + 1)

    def process_exited(self) -> None:
        self.exited.set()
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._hand_over(len(self.stdout))
        self.drained.set()

    def _hand_over(self, end: int) -> None:
        lines, self._line_start = bytes(self.stdout[self._line_start : end]), end
        try:
            for line in filter(None, lines.split(b"\n") if self.failure is None else ()):
                self._on_line(line)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        self.over.set()
