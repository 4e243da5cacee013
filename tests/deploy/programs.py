"""Finds and runs the real programs that the deployment files are checked with."""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
FROM_DEBIAN = {"redis-server", "redis-cli", "prometheus", "promtool", "openssl"}

# Where .ci/install-deploy-tools puts programs, so that it need not be sourced in every shell.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
os.environ["PATH"] += f"{os.pathsep}{_CACHE}/xgate/tools/bin"


def need(*names):
    """Skips the test without these programs, unless CI should have installed them."""
    for name in names:
        if shutil.which(name):
            continue
        reason = f"{name} is missing; to install it: . .ci/install-deploy-tools"
        if os.environ.get("CI") == "true" and (name in FROM_DEBIAN or shutil.which("micromamba")):
            pytest.fail(reason)
        pytest.skip(reason)


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command[0]} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def running(*command, log, **options):
    with log.open("ab") as out:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=out, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def until(check, what, seconds=60):
    """The first true value of `check`, which may fail to connect meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if value := check():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s for {what}")


def shipped(name, changes):
    """The text of a file under deploy/, with its addresses changed for this machine's."""
    text = (DEPLOY / name).read_text()
    for old, new in changes.items():
        assert old in text, f"deploy/{name} no longer holds {old!r}"
        text = text.replace(old, str(new))
    return text
