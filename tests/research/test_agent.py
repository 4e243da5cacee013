"""What a model is shown, and a whole piece of research through the official MCP client."""

import json
import re

from tests.research.conftest import ids
from tests.standins.research import DAY, INCIDENT, REPLIES, add_story
from xgate.tools.instructions import INSTRUCTIONS


async def test_the_tools_fit_their_budget_and_the_instructions_name_each(client, real_redis):
    tools = await client.tools()
    shown = [[t["name"], t["description"], t["inputSchema"]] for t in tools.values()]
    assert len(json.dumps(shown)) < 8000
    assert len(INSTRUCTIONS) < 2000
    assert tools.keys() <= set(re.findall(r"\w+", INSTRUCTIONS))


async def test_a_piece_of_research(world, client, scene, real_redis):
    add_story(scene)
    async with client.official() as agent:

        async def ask(tool, **arguments):
            result = await agent.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content or result.content

        best = (await ask("search_tweets", query="examplebase outage"))["tweets"][0]
        thread = await ask("get_thread", tweet=best["url"], replies=10, quotes=10)
        assert [post["text"] for post in thread["tweets"]] == INCIDENT and thread["complete"]
        assert {post["text"] for post in thread["replies"]} == set(REPLIES.values())
        assert thread["quotes"][0]["quoted_tweet"]["id"] == best["id"]

        (with_chart,) = (post for post in thread["tweets"] if "media" in post)
        assert (await ask("get_media", tweet=with_chart["id"]))[1].mime_type == "image/png"

        author = best["author"]["username"]
        assert (await ask("get_user", username=author))["followers"] == 48200
        assert (await ask("get_user_tweets", username=author, freshness="week"))["count"] == 4
        assert "watch_tweets" in (await ask("status"))["tools"]

        await ask("watch_tweets", name="outage", query="examplebase outage")
        world.advance(DAY)
        new = scene.post("Credits for the Examplebase outage go out today.")
        assert ids((await ask("watch_tweets", name="outage"))["tweets"]) == [new.id]
