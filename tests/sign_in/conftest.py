import contextlib
import json

import pytest

from tests import node
from tests.sign_in.flow import PUBLIC, registered

CLIENT_SECRET = "a secret: with+odd/characters%"
PEOPLE = {
    "researcher": {
        "email": "researcher@example.net",
        "email_verified": True,
        "groups": ["research"],
    },
    "colleague": {"email": "Colleague@Example.ORG", "email_verified": True},
    "both": {"email": "both@example.org", "email_verified": True, "groups": ["research"]},
    "no-word": {"email": "no-word@example.org", "groups": ["research"]},
    "unproven": {"email": "unproven@example.org"},
    "unverified": {"email": "new@example.org", "email_verified": False, "groups": ["research"]},
    "outsider": {"email": "a@evil-example.org", "email_verified": True, "groups": ["researchers"]},
}


@pytest.fixture
def key(world, real_redis):
    """A key, in a world where sign-in is on."""
    world.settings["public_url"] = PUBLIC
    return world.key()


@pytest.fixture
async def gateway(world, key):
    return await world.start()


@pytest.fixture
async def app(gateway):
    return await registered(gateway)


@pytest.fixture
async def start_provider(world, key):
    """Starts a real OpenID provider, for the replicas that start after it."""

    async def start(secret=CLIENT_SECRET, method="client_secret_basic", **options):
        client = {
            "client_id": "xgate",
            "redirect_uris": [f"{world.settings['public_url']}/sso/callback"],
            "token_endpoint_auth_method": method,
        } | ({"client_secret": secret} if secret else {})
        setup = json.dumps({"client": client, "people": PEOPLE, "options": options})
        process = await stack.enter_async_context(node.started("openid-provider.js", setup))
        while not (line := (await process.stdout.readline()).decode()).startswith("http"):
            assert line, "the provider did not start"
        world.settings |= {
            "oidc_issuer": line.strip(),
            "oidc_client_id": "xgate",
            "oidc_client_secret": secret,
        }
        world.tenant("everyone", sso={"domains": ["example.org"]})
        world.tenant("lab", sso={"groups": ["research"]})
        return process

    async with contextlib.AsyncExitStack() as stack:
        yield start
