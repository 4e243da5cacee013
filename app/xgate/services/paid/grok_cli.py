"""Grok through its CLI, on one person's login, in a home of its own."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from pathlib import Path

from xgate.config.settings import Settings
from xgate.config.tenants import Grok, digest_of
from xgate.model.faults import SourceFailure, SourceUnreachable
from xgate.model.grok import Answer, Question
from xgate.services.paid.grok_api import no_answer
from xgate.services.paid.grok_runs import OnStage
from xgate.sources import grok_cli
from xgate.upstream import process


class GrokCli:
    def __init__(self, environment: Mapping[str, str], settings: Settings) -> None:
        self._settings = settings
        self.home = settings.grok_home.resolve()  # its sandbox refuses a home behind a link
        self._prefix = f"xgate-grok-{digest_of(bytes(self.home))[:8]}-"  # of its temporary folders
        self.environment = grok_cli.environment(self.home, environment)

    def program(self) -> str:
        """Where the CLI is. Makes its home too, if need be. Raises SourceUnreachable."""
        named = os.path.expanduser(self._settings.grok_bin or "grok")
        found = shutil.which(named, path=self.environment.get("PATH"))
        if found is None:
            raise SourceUnreachable("it is not installed, or GROK_BIN is wrong")
        try:
            for folder in (self.home, grok_cli.state_folder(self.home)):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            raise SourceUnreachable("XGATE_GROK_HOME cannot be made") from None
        return str(Path(found).absolute())

    async def ask(self, tenant: str, setup: Grok, question: Question, on_stage: OnStage) -> Answer:
        settings, output = self._settings, grok_cli.Output()

        def on_line(line: bytes) -> None:
            output.read(line)
            on_stage(output.stage)

        try:
            async with self._new_folder() as folder:
                prompt = folder / "prompt.txt"
                prompt.write_bytes(grok_cli.prompt(question).encode())
                words = grok_cli.arguments(
                    question, prompt, settings.grok_model, settings.grok_max_turns
                )
                finished = await self.run(words, settings.grok_timeout, on_line)
        except SourceFailure as failure:
            raise no_answer("the Grok CLI", failure, settings.grok_timeout) from None
        return output.answer(finished.exit_code, finished.stderr)

    async def run(
        self,
        words: Sequence[str],
        seconds: float,
        on_line: Callable[[bytes], None] = lambda line: None,
        switches: Mapping[str, str] | None = None,
    ) -> process.Finished:
        """Runs the CLI in an empty folder, and leaves no transcript. Raises SourceFailure."""
        command, environment = [self.program(), *words], {**self.environment, **(switches or {})}
        async with self._new_folder() as folder:
            return await process.run(command, environment, folder, seconds, on_line)

    @contextlib.asynccontextmanager
    async def _new_folder(self) -> AsyncIterator[Path]:
        """It exists only under the home's lock, so one found by a lone holder was left behind."""
        self.program()  # makes the home
        name = ""
        try:
            with (
                self._home_lock(alone=False),
                tempfile.TemporaryDirectory(prefix=self._prefix) as name,
            ):
                yield Path(name)
        finally:
            if name:
                await asyncio.to_thread(self._clean, Path(name))

    def _clean(self, folder: Path) -> None:
        sessions = grok_cli.state_folder(self.home) / "sessions"
        for transcript in sessions.glob(f"*{folder.name}"):  # named after the working folder
            shutil.rmtree(transcript, ignore_errors=True)
        # Runs share a log and a search index of their prompts, so the last one out removes those,
        # and the folders of any xgate that was killed.
        with contextlib.suppress(BlockingIOError), self._home_lock(alone=True):
            stale = folder.parent.glob(f"{self._prefix}*")
            for shared in (sessions, sessions.with_name("logs"), *stale):
                shutil.rmtree(shared, ignore_errors=True)

    @contextlib.contextmanager
    def _home_lock(self, alone: bool) -> Iterator[None]:
        """A file lock, since `xgate call` and other replicas may use the same home."""
        import fcntl  # here, so that the rest of xgate still loads on Windows

        with (self.home / "runs.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            yield
