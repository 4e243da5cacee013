"""The demo starts, and every command that it suggests works."""

import asyncio
import re
import sys
from pathlib import Path

from tests.support.replicas import eventually


async def test_what_the_demo_suggests_works(world):
    output = world.folder / "demo.txt"
    with output.open("w") as file:
        demo = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "tests.demo", "--port", "0"),
            cwd=Path(__file__).parents[1],
            stdout=file,
        )
    try:
        await eventually(lambda: "Ctrl-C" in output.read_text(), 60)
        suggested = re.findall(r"curl (\S+) -d '(.*)'", output.read_text())
        assert suggested
        for url, body in suggested:
            async with world.session.post(url, data=body) as response:
                assert response.status == 200, await response.text()
    finally:
        demo.terminate()
    assert await demo.wait() == 0
