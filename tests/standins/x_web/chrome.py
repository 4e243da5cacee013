"""A real Chromium that can reach nothing but loopback."""

import contextlib
import importlib.util
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from tests.support.redis_server import free_port
from xgate.upstream.chrome_profile import FLAGS, can_sandbox

PROGRAM = shutil.which("chromium") or shutil.which("google-chrome")
CONFINED = (
    *FLAGS,
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *([] if can_sandbox() else ["--no-sandbox"]),
)


def missing():
    """What keeps the account from being tried here, or None."""
    if importlib.util.find_spec("playwright") is None:
        return "needs the extra `account`: uv sync --all-extras"
    return None if PROGRAM else "needs chromium on PATH"


def launcher(folder):
    """A program for XGATE_CHROME_BIN. Its login window quits once the page has loaded."""
    path = folder / "chrome"
    path.write_text(
        "#!/bin/sh\n"
        'case "$*" in */login) set -- --dump-dom "$@" ;; esac\n'
        f'exec {shlex.join([PROGRAM, *CONFINED])} "$@"\n'
    )
    path.chmod(0o755)
    return path


class Chrome:
    """Use as a context manager."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._profile.cleanup()

    def start(self):
        own = (f"--remote-debugging-port={self.port}", f"--user-data-dir={self._profile.name}")
        self.process = subprocess.Popen(
            [PROGRAM, *CONFINED, *own, "about:blank"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        for _ in range(1200):
            with contextlib.suppress(OSError):
                if self.tabs():
                    return
            time.sleep(0.05)
        self.stop()
        raise RuntimeError("Chromium did not start")

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def tabs(self):
        """The address of each open tab."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/json/list", timeout=30) as reply:
            return [target["url"] for target in json.load(reply) if target["type"] == "page"]


def family_megabytes(pid):
    """The memory of a process and all its descendants, with shared pages counted once."""
    with contextlib.suppress(OSError):  # it has just ended
        process = Path(f"/proc/{pid}")
        own = int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        children = " ".join(path.read_text() for path in process.glob("task/*/children"))
        return own + sum(map(family_megabytes, children.split()))
    return 0
