"""xgate installed as a user installs it: outside the checkout, with no lock file or extras.

This downloads packages, so it runs only in CI, or with CHECK_INSTALL=1.
"""

import os
import sys
from pathlib import Path

import mcp
import pytest

from tests.deploy.programs import ROOT, need, run
from tests.deploy.sign_in import PUBLIC_URL, open_consent_page
from tests.support.redis_server import free_port

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or os.environ.get("CHECK_INSTALL")),
    reason="set CHECK_INSTALL=1 to install xgate, which downloads packages",
)


def wheel(folder):
    run("uv", "build", "--out-dir", folder, ROOT)  # by way of the source distribution
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the checkout as it is now, committed or not."""
    run("git", "init", "--bare", folder)
    git = ["git", f"--git-dir={folder}", f"--work-tree={ROOT}"]
    run(*git, "add", "--all", cwd=ROOT)
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, *who, "commit", "--no-gpg-sign", "--no-verify", "--message=Test")
    return f"git+{folder.as_uri()}"


def files_in(package):
    found = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {path for path in found if "__pycache__" not in path.parts}


@pytest.fixture(params=[wheel, git_url])
def installed(request, tmp_path_factory, monkeypatch):
    """The installed package's directory. Its `xgate` is the one that `world.spawn` runs."""
    need("uv", "git")
    folder = tmp_path_factory.mktemp("install")
    places = {"UV_TOOL_DIR": f"{folder}/tools", "UV_TOOL_BIN_DIR": f"{folder}/bin"}
    install = [
        "uv",
        "tool",
        "install",
        "--python",
        sys.executable,
        request.param(folder / "source"),
    ]
    run(*install, cwd=folder, env=os.environ | places)
    monkeypatch.setattr("tests.support.replicas.XGATE", (f"{folder}/bin/xgate",))
    return folder


async def test_an_installed_xgate_reads_a_post_and_renders_its_pages(installed, world, x):
    package = next(installed.glob("tools/xgate/lib/*/site-packages/xgate"))
    assert files_in(package) == files_in(ROOT / "app/xgate")
    assert not Path.cwd().is_relative_to(ROOT)
    post, bare = x.add("Installed & working"), {"redis_url": None, "PYTHONPATH": ""}

    client = (await world.spawn(**bare)).client()
    async with client.official() as session:
        served = await session.call_tool("get_tweet", {"tweet": post.url})
    assert f"{client.url}/mcp" in (await client.send("GET", "/")).body.decode()
    assert "/api/v1/get_tweet" in (await client.send("GET", "/openapi.json")).json()["paths"]

    command, environment = f"{installed}/bin/xgate", await world.environment(**bare)
    stdio = mcp.StdioServerParameters(command=command, args=["stdio"], env=environment)
    async with mcp.Client(stdio) as session:
        piped = await session.call_tool("get_tweet", {"tweet": post.url})
    assert served.structured_content["text"] == piped.structured_content["text"] == post.text

    if world.settings["redis_url"]:  # which signing in needs
        world.key()
        client = (await world.spawn(free_port(), public_url=PUBLIC_URL, PYTHONPATH="")).client()
        _, page = await open_consent_page(client)
        assert b"Allow <bdi>An app</bdi>?" in page.body
        assert b"Cannot sign in" in (await client.send("GET", "/consent")).body
