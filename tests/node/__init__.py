"""Runs the scripts in this folder, and the npm packages they use, on Node 22.

Without them a test that calls `started` or `run` is skipped, or fails if CI is true.
"""

import asyncio
import contextlib
import os
from pathlib import Path

import pytest

from tests.support.world import Finished

FOLDER = Path(__file__).parent
NODE = FOLDER / "node_modules/.bin/node"


def need(found, what):
    """Skips the test if a client tool was not found, unless CI should have installed it."""
    if not found:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs {what}; to install it: . .ci/install-client-tools")


def need_node():
    need(NODE.exists(), "Node 22 and the packages of tests/node")


@contextlib.asynccontextmanager
async def started(script, *words, **options):
    """A running script of this folder, with its stdout on a pipe. It is ended on the way out."""
    need_node()
    process = await asyncio.create_subprocess_exec(
        *map(str, (NODE, FOLDER / script, *words)),
        **{"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE} | options,
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def run(script, *words, **options):
    """Runs a script of this folder to its end."""
    async with started(script, *words, stderr=asyncio.subprocess.PIPE, **options) as process:
        stdout, stderr = await asyncio.wait_for(process.communicate(), 240)
    return Finished(process.returncode, stdout.decode(), stderr.decode())
