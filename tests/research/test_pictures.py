"""get_media."""

import base64
import json

from tests.standins.fxtwitter import png

PHOTO = "https://pbs.twimg.com/media/one.jpg"


async def test_a_picture_is_an_image_block_after_a_text_block(client, scene, x):
    post = scene.post(photos=[PHOTO])
    call = {"name": "get_media", "arguments": {"tweet": post.url}}
    result = (await client.rpc("tools/call", call)).json()["result"]
    text, image = result["content"]
    assert "structuredContent" not in result and json.loads(text["text"])["notice"]
    assert (image["type"], image["mimeType"]) == ("image", "image/png")
    assert base64.b64decode(image["data"]) == png(300, 180)
    assert (await client.rest("get_media", tweet=post.id)).json()["data"] == image["data"]
    assert x.requests["media"] == 1


async def test_a_video_gives_its_poster_even_without_fxtwitter(dark_client, scene, x):
    post = scene.post(photos=[PHOTO], video="https://pbs.twimg.com/video/two.mp4")
    picture = (await dark_client.rest("get_media", tweet=post.id, index=2)).json()
    assert "poster of a video" in picture["notes"][0]
    assert x.seen[-1][1] == "/media/video/two.mp4.jpg?name=medium"


async def test_a_large_picture_comes_at_a_size_that_fits(client, scene):
    scene.lists.pictures = {"medium": png(5, 5) + bytes(900_000), "small": png(10, 10)}
    picture = (await client.rest("get_media", tweet=scene.post(photos=[PHOTO]).id)).json()
    assert base64.b64decode(picture["data"]) == png(10, 10)


async def test_a_deleted_posts_picture_goes_with_it(client, scene):
    post = scene.post(photos=[PHOTO])
    assert (await client.rest("get_media", tweet=post.id)).status == 200
    post.state = "deleted"
    assert await client.outcome("get_tweet", tweet=post.id, fresh=True) == "not_found"
    assert await client.outcome("get_media", tweet=post.id) == "not_found"


async def test_each_reason_for_no_picture_has_its_own_answer(client, scene, x):
    post = scene.post(photos=[PHOTO])
    quote = scene.post(quoted=post)
    error = await client.error("get_media", tweet=quote.id)
    assert (error.code, post.id in error.message) == ("not_found", True)
    assert await client.outcome("get_media", tweet=post.id, index=2) == "invalid_argument"
    for fault in (404, 503, "rubbish"):
        x.faults["media"] = fault
        assert await client.outcome("get_media", tweet=post.id) == "unavailable"


async def test_only_a_path_on_the_image_host_is_asked_for(client, scene, x):
    for address in (f"{x.url}/elsewhere/a.jpg", "https://pbs.twimg.com/../elsewhere/a.jpg"):
        post = scene.post(photos=[address])
        assert await client.outcome("get_media", tweet=post.id) == "unavailable"
    assert set(x.requests) == {"syndication"}


async def test_a_links_tail_picks_the_picture_unless_an_index_is_given(client, scene):
    post = scene.post(photos=[PHOTO, PHOTO.replace("one", "two")])
    cases = [("", {}, 1), ("/photo/2", {}, 2), ("/Video/2?s=20", {}, 2)]
    for tail, given, index in [*cases, ("/photo/2", {"index": 1}, 1)] * 2:
        picture = (await client.rest("get_media", tweet=post.url + tail, **given)).json()
        assert f"{index} of 2" in picture["notes"][0]
