"""Sign-in from end to end: the official Python client, with Chromium as the person's browser.

Set SCREENSHOTS to a folder to keep pictures of the pages.
"""

import asyncio
import contextlib
import os
from pathlib import Path

import httpx2
import mcp
import pytest
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from tests.sign_in.flow import registered
from tests.support.redis_server import free_port
from tests.support.replicas import eventually

SCREENS = {"desktop": (1280, 800), "phone": (320, 700)}


@pytest.fixture
def port(world, key):
    """The public address is the replica's own, so that clients can follow the metadata."""
    port = free_port()
    world.settings["public_url"] = f"http://127.0.0.1:{port}"
    return port


async def looks_right(page, name):
    """It fits every screen, and follows the system into dark mode."""
    backgrounds = set()
    for screen, (width, height) in SCREENS.items():
        await page.set_viewport_size({"width": width, "height": height})
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            assert await page.evaluate("document.documentElement.scrollWidth") <= width
            backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
            if folder := os.environ.get("SCREENSHOTS"):
                path = Path(folder, f"{name}-{screen}-{scheme}.png")
                await page.screenshot(path=path, full_page=True)
    assert len(backgrounds) == 2


@contextlib.asynccontextmanager
async def signed_in_client(gateway, person):
    """The SDK's client, given only the URL. `person(url)` does what is needed in the browser."""
    async with asyncio.timeout(120), asyncio.TaskGroup() as tasks:

        async def open_url(url):
            tasks.create_task(person(url))

        async with httpx2.AsyncClient(auth=BrowserAuth("Notebook", open_url=open_url)) as http:
            transport = streamable_http_client(f"{gateway.url}/mcp", http_client=http)
            async with mcp.Client(transport) as client:
                yield client


async def test_the_python_client_signs_in_with_a_key_and_refreshes(world, x, key, port, page):
    gateway, visits = await world.start(port), []

    async def person(url):
        visits.append(url)
        await page.goto(url)
        await page.get_by_label("Gateway key").fill("a typo")
        await page.keyboard.press("Enter")
        assert "not known" in await page.get_by_role("alert").text_content()
        await looks_right(page, "wrong-key")
        await page.get_by_label("Gateway key").fill(key)
        await page.get_by_role("button", name="Allow").dblclick()

    async with signed_in_client(gateway, person) as client:
        for text in ("before", "after its token expired"):
            result = await client.call_tool("get_tweet", {"tweet": x.add(text).id})
            assert result.structured_content["text"] == text
            world.advance(3601)
    assert len(visits) == 1


async def test_the_python_client_signs_in_through_the_company(world, x, port, page, start_provider):
    await start_provider()
    gateway = await world.start(port)

    async def person(url):
        await page.goto(url)
        await page.get_by_role("button", name="company sign-in").click()
        await page.get_by_label("Login").fill("researcher")
        await page.get_by_role("button").click()

    async with signed_in_client(gateway, person) as client:
        assert not (await client.call_tool("get_tweet", {"tweet": x.add().id})).is_error
    [call] = await eventually(lambda: gateway.logs("call"))
    assert (call["tenant"], call["key"]) == ("lab", "sso/researcher@example.net")


async def test_someone_refused_by_a_provider_on_another_site_can_deny(
    world, port, page, start_provider
):
    public = world.settings["public_url"] = f"http://localhost:{port}"
    await start_provider()
    gateway = await world.start(port)
    callback = f"{gateway.url}/healthz"  # any page will do
    app = await registered(gateway, redirect_uris=[callback])
    await page.goto(public + app.authorize_path(redirect_uri=callback, resource=None))
    await page.get_by_role("button", name="company sign-in").click()
    await page.get_by_label("Login").fill("outsider")
    await page.get_by_role("button").click()
    assert "You signed in as" in await page.get_by_role("alert").text_content()
    await looks_right(page, "refused")
    await page.get_by_role("button", name="Deny").click()
    await page.wait_for_url(f"{callback}?error=access_denied*")


@pytest.mark.parametrize("name", ["Notebook", "<script>alert(1)</script>" + "W" * 200])
async def test_the_pages_fit_and_load_nothing_else(world, port, page, start_provider, name):
    await start_provider()
    gateway = await world.start(port)
    app = await registered(gateway, client_name=name)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url.partition("?")[0]))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", complaints.append)
    await page.goto(gateway.url + app.authorize_path(resource=None))
    assert name[:100] in await page.get_by_role("heading").text_content()
    await looks_right(page, f"consent-{len(name)}")
    assert requests == [f"{gateway.url}/authorize", f"{gateway.url}/consent"] and not complaints
    await page.goto(f"{gateway.url}/consent?request=over")
    await looks_right(page, "expired")


async def test_nothing_that_an_app_chooses_pushes_allow_off_a_phone(world, port, page):
    gateway = await world.start(port)
    width, height = SCREENS["phone"]
    await page.set_viewport_size({"width": width, "height": height})
    for uri, shown in {
        f"https://app.example.org/{'w' * 900}": "app.example.org",
        f"https://app.example.org.{'www.' * 200}example.net/": ".example.net",
        f"{'app' * 300}://callback": "app: links",
    }.items():
        app = await registered(gateway, client_name="W" * 200, redirect_uris=[uri])
        await page.goto(gateway.url + app.authorize_path(redirect_uri=uri, resource=None))
        allow = await page.get_by_role("button", name="Allow").bounding_box()
        assert allow["y"] + allow["height"] <= height
        assert (await page.locator("dd strong").text_content()).endswith(shown)
