"""A Chrome profile directory that xgate's processes take turns to use, and the login window.

Chrome allows one process per profile. A replica keeps its browser warm, so another process that
needs the profile leaves a mark, and the holder closes its browser as soon as it is idle.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

from filelock import FileLock
from filelock import Timeout as LockTaken

from xgate.model.faults import Unavailable

# Signing in and reading must use one key store, or Chrome cannot decrypt its own cookies.
FLAGS = (
    "--password-store=basic",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_PROGRAMS = (
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)
_HANDOVER_SECONDS = 15


def find_chrome(configured: str | None) -> str:
    found = next(filter(None, map(shutil.which, [configured] if configured else _PROGRAMS)), None)
    if found is None:
        raise Unavailable(
            "Chrome was not found. The operator must install Chrome or Chromium, or name it in "
            "XGATE_CHROME_BIN."
        )
    return found


def can_sandbox() -> bool:
    """Chrome refuses to start as root with its sandbox on."""
    return not hasattr(os, "geteuid") or os.geteuid() != 0


class Profile:
    def __init__(self, directory: str) -> None:
        self.directory = Path(directory).expanduser().absolute()
        self._lock = FileLock(self.directory / "xgate.lock", thread_local=False)
        self._mark = self.directory / "xgate.wanted"

    @property
    def wanted(self) -> bool:
        """Whether another process is waiting for the profile."""
        return self._mark.exists()

    async def take(self) -> None:
        give_up = time.monotonic() + _HANDOVER_SECONDS
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the login
            try:
                while not self._try_lock():
                    if time.monotonic() > give_up:
                        raise Unavailable(
                            "The account's Chrome profile is in use, by a sign-in or another "
                            "process. Try again shortly."
                        )
                    self._mark.touch()
                    await asyncio.sleep(0.1)
            finally:
                self._mark.unlink(missing_ok=True)
        except OSError:
            raise Unavailable("The gateway cannot write to the account's profile_dir.") from None

    def release(self) -> None:
        self._lock.release(force=True)

    def _try_lock(self) -> bool:
        with contextlib.suppress(LockTaken):
            self._lock.acquire(blocking=False)
        return self._lock.is_locked

    async def show_window(self, chrome: str, url: str, seconds: float) -> None:
        """Open a plain Chrome, with no automation in it, until the owner quits it."""
        await self.take()
        try:
            flags = [*FLAGS, *([] if can_sandbox() else ["--no-sandbox"])]
            quiet = asyncio.subprocess.DEVNULL
            window = await asyncio.create_subprocess_exec(
                chrome, f"--user-data-dir={self.directory}", *flags, url, stdout=quiet, stderr=quiet
            )
            try:
                with contextlib.suppress(TimeoutError):
                    if await asyncio.wait_for(window.wait(), seconds):
                        raise Unavailable(
                            "Chrome could not open a window. Run this where there is a screen."
                        )
            finally:
                await _end(window)
        finally:
            self.release()


async def _end(window: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        # Chrome saves its newest cookies on SIGHUP, but not on SIGTERM. Windows has no SIGHUP.
        window.send_signal(getattr(signal, "SIGHUP", signal.SIGTERM))
        try:
            await asyncio.wait_for(window.wait(), 15)
        except TimeoutError:
            window.kill()
