"""The benchmark's TypeScript yardstick gives the results that it was handed."""

import contextlib
import json

import aiohttp

from tests import node
from tests.support.client import Client, mcp_request
from tests.support.redis_server import free_port
from tests.support.replicas import eventually


async def test_it_gives_the_gateways_own_results(world, client, x):
    calls = [{"tweet": x.add("One").id}, {"tweet": x.add("Two").id, "fresh": True}]
    answers = [["get_tweet", a, await client.call("get_tweet", **a)] for a in calls]
    file, port = world.folder / "answers.json", free_port()
    file.write_text(json.dumps({"answers": answers}))
    peer = Client(world.session, f"http://127.0.0.1:{port}")

    async def listening():
        with contextlib.suppress(aiohttp.ClientError):
            return await peer.send("GET", "/")

    async with node.started("peer.js", file, port):
        await eventually(listening, 60)
        for tool, arguments, result in answers:
            body, headers = mcp_request("tools/call", {"name": tool, "arguments": arguments})
            headers["Accept"] = "application/json, text/event-stream"
            given = (await peer.send("POST", "/mcp", headers, json=body)).json()["result"]
            assert given["structuredContent"] == json.loads(given["content"][0]["text"]) == result
