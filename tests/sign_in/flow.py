"""The two parties to a sign-in: an app that wants access, and a person's browser."""

import base64
import hashlib
import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, urlencode, urlsplit

from selectolax.lexbor import LexborHTMLParser

PUBLIC = "https://xgate.example.org"
CALLBACK = "https://app.example.org/callback"


def query_of(response):
    assert response.status in (302, 303), response.body
    return dict(parse_qsl(urlsplit(response.headers["Location"]).query))


def path_of(response):
    """Where a redirect to the gateway's public address leads, to be asked of any replica."""
    location = response.headers["Location"]
    assert location.startswith(f"{PUBLIC}/"), location
    return location.removeprefix(PUBLIC)


def text_of(page):
    assert page.headers["Content-Type"].startswith("text/html")
    return " ".join(LexborHTMLParser(page.body.decode()).css_first("main").text().split())


def error_of(response):
    return response.status, response.json()["error"]


def given(fields):
    return {name: value for name, value in fields.items() if value is not None}


class Browser:
    """Keeps the gateway's cookie, and the hidden fields of the last consent page."""

    def __init__(self, replica):
        self.replica = replica
        self.cookies = SimpleCookie()
        self.hidden = {}

    async def send(self, method, path, headers=None, **options):
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self.cookies.items())
        headers = {"Cookie": cookies} | (headers or {})
        response = await self.replica.client().send(method, path, headers, **options)
        self.cookies.load(response.headers.get("Set-Cookie", ""))
        for field in LexborHTMLParser(response.body.decode()).css("input[type=hidden]"):
            self.hidden[field.attributes["name"]] = field.attributes["value"]
        return response

    async def open(self, path):
        """The consent page that an app's /authorize path leads to."""
        return await self.send("GET", path_of(await self.send("GET", path)))

    async def submit(self, origin=PUBLIC, **fields):
        form = given(self.hidden | fields)
        return await self.send("POST", "/consent", {"Origin": origin}, data=form)


class App:
    """An OAuth client. Set `replica` to send its next requests elsewhere; None omits a field."""

    def __init__(self, replica):
        self.replica = replica
        self.verifier = secrets.token_urlsafe(40)
        self.credentials = {}

    async def register(self, headers=None, **metadata):
        usual = {
            "client_name": "Notebook",
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "none",
        }
        body = given(usual | metadata)
        response = await self.replica.client().send("POST", "/register", headers, json=body)
        self.credentials = given(
            {n: response.json().get(n) for n in ("client_id", "client_secret")}
        )
        return response

    def authorize_path(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        usual = {
            "response_type": "code",
            "client_id": self.credentials["client_id"],
            "redirect_uri": CALLBACK,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
            "state": "a b&c=é",
            "resource": f"{PUBLIC}/mcp",
        }
        return f"/authorize?{urlencode(given(usual | changes))}"

    async def authorize(self, **changes):
        return await self.replica.client().send("GET", self.authorize_path(**changes))

    async def consent_page(self, **changes):
        """A browser that shows this app's request."""
        browser = Browser(self.replica)
        await browser.open(self.authorize_path(**changes))
        return browser

    async def code(self, key, **changes):
        browser = await self.consent_page(**changes)
        return query_of(await browser.submit(key=key))["code"]

    async def post(self, path, headers=None, **form):
        form = given(self.credentials | form)
        return await self.replica.client().send("POST", path, headers, data=form)

    async def redeem(self, code, **changes):
        usual = {"code": code, "code_verifier": self.verifier, "redirect_uri": CALLBACK}
        return await self.post("/token", grant_type="authorization_code", **usual | changes)

    async def refresh(self, tokens, **more):
        token = tokens["refresh_token"]
        return await self.post("/token", grant_type="refresh_token", refresh_token=token, **more)

    async def sign_in(self, key):
        response = await self.redeem(await self.code(key))
        assert response.status == 200, response.body
        return response.json()


async def registered(replica, **metadata):
    app = App(replica)
    response = await app.register(**metadata)
    assert response.status == 201, response.body
    return app


async def status_with(tokens, replica, x):
    """The HTTP status of reading a post with these tokens."""
    return (await replica.client(tokens["access_token"]).rest("get_tweet", tweet=x.add().id)).status
