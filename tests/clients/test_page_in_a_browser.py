"""The page at / in Chromium."""

BACKGROUND = "getComputedStyle(document.body).backgroundColor"


async def test_it_works_on_a_phone_and_loads_nothing_else(world, page):
    world.key()
    replica = await world.start()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    await page.set_viewport_size({"width": 320, "height": 640})
    await page.context.grant_permissions(["clipboard-read"])
    await page.goto(replica.url)

    for summary in await page.locator("summary").all():
        await summary.click()
    assert await page.evaluate("document.documentElement.scrollWidth") == 320

    boxes = await page.locator(".copyable").all()
    assert len(boxes) == 10
    for box in boxes:
        await box.get_by_role("button").click()
        copied = await page.evaluate("navigator.clipboard.readText()")
        assert copied == await box.locator("pre").text_content()
        assert f"{replica.url}/mcp" in copied

    light = await page.evaluate(BACKGROUND)
    await page.emulate_media(color_scheme="dark")
    assert await page.evaluate(BACKGROUND) != light
    assert (requests, complaints) == ([f"{replica.url}/"], [])


async def test_it_shows_the_visitors_address_when_a_proxy_rewrites_host(world, page):
    replica = await world.start()
    visited = replica.url.replace("127.0.0.1", "localhost")

    async def proxy(route):
        await route.fulfill(response=await route.fetch(url=replica.url))

    await page.route(f"{visited}/", proxy)
    await page.goto(visited)
    assert await page.locator("#url pre").text_content() == f"{visited}/mcp"
    assert "127.0.0.1" not in "".join(await page.locator("pre").all_text_contents())
