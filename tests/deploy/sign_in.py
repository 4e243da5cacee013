"""The steps of an OAuth sign-in, sent to a client's own address whatever the public one is."""

import base64
import hashlib
import re
from urllib.parse import parse_qs, urlsplit

PUBLIC_URL = "https://xgate.example.org"
VERIFIER = "v" * 43
APP = {"redirect_uri": "http://127.0.0.1/callback"}


async def open_consent_page(client):
    """Gives the ID of a new app, and the page that asks whether to allow it."""
    details = {
        "client_name": "An app",
        "redirect_uris": [APP["redirect_uri"]],
        "token_endpoint_auth_method": "none",
    }
    client_id = (await client.send("POST", "/register", json=details)).json()["client_id"]
    challenge = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest())
    query = APP | {
        "client_id": client_id,
        "response_type": "code",
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    onward = (await client.send("GET", "/authorize", params=query)).headers["Location"]
    return client_id, await client.send("GET", onward.removeprefix(PUBLIC_URL))


async def sign_in(client, key):
    """Gives an access token."""
    client_id, page = await open_consent_page(client)
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.body.decode()))
    browser = {"Cookie": page.headers["Set-Cookie"].partition(";")[0], "Origin": PUBLIC_URL}
    allowed = await client.send("POST", "/consent", browser, data=form | {"key": key})
    exchange = APP | {
        "grant_type": "authorization_code",
        "client_id": client_id,
        "code": parse_qs(urlsplit(allowed.headers["Location"]).query)["code"][0],
        "code_verifier": VERIFIER,
    }
    return (await client.send("POST", "/token", data=exchange)).json()["access_token"]
