"""Builds the Dockerfile with buildah, and reads a post through the image on a read-only root.

It takes minutes and needs root, so it runs only when BASE_IMAGE names a base image that buildah
already has.
"""

import asyncio
import json
import os
import secrets
import subprocess

import pytest

from tests.deploy.programs import ROOT, need, run, running, until
from tests.support.client import Client
from tests.support.redis_server import free_port

BUILDAH = ("buildah", "--storage-driver", "vfs")

# buildah cannot make a root read-only, so this does, in a mount namespace of its own.
READ_ONLY = """
root=$1 user=$2 tenants=$3 && shift 3
mount --bind -o ro "$root" "$root"
mount -t tmpfs tmpfs "$root/tmp"
mount -t proc proc "$root/proc"
mount --bind "$tenants" "$root/etc/xgate"
exec chroot --userspec="$user" "$root" env --chdir=/etc/xgate "$@"
"""


@pytest.fixture
def image():
    """The image's root directory and its configuration."""
    if not (base := os.environ.get("BASE_IMAGE")):
        pytest.skip("set BASE_IMAGE to build the image")
    need("buildah", "unshare")
    tag = f"localhost/xgate-test-{secrets.token_hex(4)}"
    options = ["--isolation=chroot", "--format=docker", "--pull-never", f"--build-arg=BASE={base}"]
    if bundle := os.environ.get("SSL_CERT_FILE"):
        options += [f"--volume={bundle}:{bundle}:ro", f"--build-arg=SSL_CERT_FILE={bundle}"]
    run(*BUILDAH, "build", *options, f"--tag={tag}", ROOT)
    container = run(*BUILDAH, "from", "--pull-never", tag).strip()
    config = json.loads(run(*BUILDAH, "inspect", "--type=image", tag))["Docker"]["config"]
    yield run(*BUILDAH, "mount", container).strip(), config
    run(*BUILDAH, "rm", container)
    run(*BUILDAH, "rmi", tag)


async def test_the_image_makes_a_key_and_serves_a_post_without_root_or_writes(image, world, x):
    root, config = image
    tenants = world.folder / "tenants"
    tenants.mkdir()
    os.chown(tenants, *map(int, config["User"].split(":")))
    port, environment = free_port(), await world.environment(metrics_port=0, grok_home=None)
    settings = [f"{k}={v}" for k, v in environment.items() if k.startswith(("XGATE_", "XAI_"))]
    inside = ["unshare", "--mount", "sh", "-ec", READ_ONLY, "-", root, config["User"], tenants]
    inside += ["--ignore-environment", *config["Env"], *settings]
    check = [word.replace("8080", str(port)) for word in config["Healthcheck"]["Test"][1:]]

    def succeeds(*command):
        return subprocess.run([*inside, *command], capture_output=True).returncode == 0

    assert run(*inside, "id", "-u") == "10001\n"
    assert not succeeds("touch", "/var/lib/xgate/file")
    assert succeeds("python", "-c", "import playwright")
    assert not succeeds(*check)
    xgate = [*inside, *config["Entrypoint"]]
    run(*xgate, "tenant", "add", "team")
    key = run(*xgate, "key", "add", "team", "first").strip()

    serve = [*xgate, *config["Cmd"], "--host=127.0.0.1", f"--port={port}"]
    with running(*serve, log=world.folder / "log") as process:
        await asyncio.to_thread(until, lambda: succeeds(*check), "the health check")
        client = Client(world.session, f"http://127.0.0.1:{port}", key)
        post = await client.call("get_tweet", tweet=x.add("From the image").id)
        process.terminate()
        assert (post["text"], process.wait(30)) == ("From the image", 0)
