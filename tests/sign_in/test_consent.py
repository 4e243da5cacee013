"""The consent page and its form."""

import asyncio

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.sign_in.flow import CALLBACK, PUBLIC, Browser, query_of, registered, text_of


async def test_the_page_shows_the_client_and_where_it_redirects(gateway, app):
    page = await Browser(gateway).open(app.authorize_path())
    assert "Allow Notebook?" in text_of(page) and CALLBACK in text_of(page)
    assert "company" not in text_of(page)
    form = LexborHTMLParser(page.body.decode()).css_first("form")
    assert form.css_first("input[type=password]") and form.css_first("button").text() == "Allow"
    policy = page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy and "form-action" not in policy
    cookie = page.headers["Set-Cookie"]
    assert cookie.startswith("__Host-") and "Secure" in cookie and "HttpOnly" in cookie


async def test_a_clients_name_stays_text_and_its_host_cannot_pass_for_another(gateway):
    name, uri = "<img src=x>\u202e{{ 7*7 }}\n\x1b[2J" + "!" * 5000, "https://clаude.ai/"
    app = await registered(gateway, client_name=name, redirect_uris=[uri])
    page = await Browser(gateway).open(app.authorize_path(redirect_uri=uri))
    assert LexborHTMLParser(page.body.decode()).css("img") == []
    assert "Allow <img src=x>{{ 7*7 }} [2J!!" in text_of(page) and "!" * 100 not in text_of(page)
    assert "xn--clude-5ve.ai" in text_of(page)


@pytest.mark.parametrize("typed", ["{}", "  {}\r\n", "Bearer {}"])
async def test_allowing_redirects_with_303_the_state_and_the_issuer(app, key, typed):
    answer = await (await app.consent_page()).submit(key=typed.format(key), action="allow")
    assert answer.status == 303 and answer.headers["Location"].startswith(f"{CALLBACK}?")
    query = query_of(answer)
    assert query == {"code": query["code"], "state": "a b&c=é", "iss": PUBLIC}


async def test_denying_tells_the_client_and_closes_the_request(app, key):
    browser = await app.consent_page(state=None)
    answer = await browser.submit(key=key, action="deny")
    assert query_of(answer) == {"error": "access_denied", "iss": PUBLIC}
    assert "already answered" in text_of(await browser.submit(key=key))


async def test_a_wrong_key_is_explained_and_can_be_corrected(world, app, key):
    expired = world.key(name="old", expires="2020-01-01")
    token = (await app.sign_in(key))["access_token"]
    await world.reload()
    browser = await app.consent_page()
    for typed, why in {"xg_typo": "not known", token: "not known", expired: "expired"}.items():
        page = await browser.submit(key=typed)
        assert page.status == 403 and why in text_of(page) and typed not in page.body.decode()
    assert "Enter your gateway key" in text_of(await browser.submit(key=" "))
    assert "code" in query_of(await browser.submit(key=key))


async def test_a_forged_post_allows_nothing_even_with_a_good_key(gateway, app, key):
    browser, other = await app.consent_page(), await app.consent_page()
    cookieless = Browser(gateway)
    for forged in (
        await browser.submit(key=key, csrf=None),
        await browser.submit(key=key, csrf="é"),
        await browser.submit(key=key, origin="https://evil.example.net"),
        await browser.submit(key=key, origin="null"),
        await browser.submit(key=key, **other.hidden),
        await browser.submit(key=key, request=other.hidden["request"]),
        await cookieless.submit(key=key, **browser.hidden),
    ):
        assert forged.status == 403 and "nothing was allowed" in text_of(forged)
    assert (await browser.send("POST", "/consent", json=browser.hidden)).status == 400
    assert "code" in query_of(await browser.submit(key=key))


async def test_the_form_cannot_change_where_the_code_goes(app, key):
    answer = await (await app.consent_page()).submit(key=key, redirect_uri="https://example.net/")
    assert answer.headers["Location"].startswith(f"{CALLBACK}?")


async def test_two_tabs_can_each_be_answered_once(app, key):
    browser = await app.consent_page()
    first_tab = dict(browser.hidden)
    await browser.open(app.authorize_path())
    answers = await asyncio.gather(*(browser.submit(key=key, **first_tab) for _ in range(4)))
    assert sorted(answer.status for answer in answers) == [303, 400, 400, 400]
    assert (await browser.submit(key=key)).status == 303


async def test_a_request_expires(world, app, key):
    browser = await app.consent_page()
    world.advance(15 * 60 + 1)
    page = await browser.submit(key=key)
    assert page.status == 400 and "expired" in text_of(page)


async def test_guessing_keys_is_limited_but_signing_in_is_not(world, app, key):
    for _ in range(25):
        await app.code(key)
    browser = await app.consent_page()
    guesses = await asyncio.gather(*(browser.submit(key=f"guess-{n}") for n in range(40)))
    assert 20 <= [guess.status for guess in guesses].count(403) < 30
    limited = next(guess for guess in guesses if guess.status == 429)
    assert "Too many failed sign-ins" in text_of(limited) and "Retry-After" in limited.headers
    world.advance(60)
    assert (await browser.submit(key=key)).status == 303


async def test_requests_that_nobody_answers_are_limited(app):
    answers = await asyncio.gather(*(app.authorize() for _ in range(200)))
    assert {answer.status for answer in answers} == {302, 429}
