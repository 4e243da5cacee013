"""Start-up."""

import asyncio
import sys

from tests.bench.pipes import piped_gateway, piped_peer


async def run(bench):
    async with bench.world() as world:
        key = world.key()
        environment = await world.environment(key=key)

        async def import_typer():
            await (
                await asyncio.create_subprocess_exec(sys.executable, "-c", "import typer")
            ).wait()

        async def xgate(*words):
            assert (await world.run(*words)).code == 0

        async def first_answer(server):
            async with server:
                pass

        async def row(what, ours, yardstick, theirs, goal):
            seconds, their_seconds = await bench.seconds_for(ours), await bench.seconds_for(theirs)
            ratio = seconds / their_seconds
            measured = f"{ratio:.1f}× {yardstick} ({seconds:.2f} s)"
            bench.row(what, measured, f"at most {goal}×", ratio <= goal)

        typer = "`import typer`"
        await row("`xgate --help`", lambda: xgate("--help"), typer, import_typer, 3)
        await row("`xgate key list`", lambda: xgate("key", "list"), typer, import_typer, 5)
        await row(
            "`xgate stdio`, to its first answer",
            lambda: first_answer(piped_gateway(environment)),
            "the bare SDK",
            lambda: first_answer(piped_peer([["get_tweet", {"tweet": "20"}, {}]])),
            1.5,
        )
