"""The official conformance suite, on both eras of the protocol."""

import asyncio
import base64
from pathlib import Path

import pytest

from tests import node
from tests.support.client import LEGACY, MODERN
from xgate.model.faults import Unavailable
from xgate.model.image import Image
from xgate.model.record import Record
from xgate.tools.table import Arguments, Tool

SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js"
BASELINE = Path(__file__).with_name("not-offered.yml")


class Said(Record, frozen=True):
    text: str


async def say(call, _):
    return Said("This is a simple text response for testing.")


async def show(call, _):
    return Image(mime_type="image/png", data=base64.b64encode(b"\x89PNG").decode())


async def fail(call, _):
    raise Unavailable("This tool intentionally returns an error for testing")


async def work(call, _):
    for step in ("Begun", "Halfway", "Done"):
        await call.progress(step)
        await asyncio.sleep(0.05)
    return Said("Done")


def fixture(name, run, result=Said, slow=False):
    about = {"name": name, "title": name, "description": "For the conformance suite."}
    return Tool(**about, arguments=Arguments, result=result, run=run, slow=slow)


# The suite calls tools by these names. They go through the same dispatcher and lanes as ours.
FIXTURES = [
    fixture("test_simple_text", say),
    fixture("test_image_content", show, Image),
    fixture("test_error_handling", fail),
    fixture("test_tool_with_progress", work, slow=True),
    # With these two it checks that a stream carries no request or log that was not asked for.
    fixture("test_streaming_elicitation", work, slow=True),
    fixture("test_logging_tool", work, slow=True),
]


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
async def test_all_that_we_offer_conforms(world, revision):
    replica = await world.start()
    replica.gateway.dispatcher.tools.update({tool.name: tool for tool in FIXTURES})
    suite = await node.run(
        *(SUITE, "server", "--url", f"{replica.url}/mcp", "--requirements", revision),
        *("--expected-failures", BASELINE),
    )
    assert suite.code == 0, suite.stdout + suite.stderr
    assert "✓ tools-call-with-progress" in suite.stdout
    # The suite runs this one, but leaves it out of its verdict.
    assert revision == LEGACY or "✓ http-header-validation" in suite.stdout
