"""Keys, and the tenants file that lists them."""

import asyncio
from datetime import UTC, datetime

import pytest

from tests.support.replicas import eventually
from xgate.config.errors import ConfigError
from xgate.config.tenants import digest_of

DIGEST = digest_of(b"open sesame")
FILE = f"""\
# The research team.
[tenants.acme]
rate = "600/minute"  # agreed with them
burst = 100

[tenants.acme.keys.alice]
sha256 = "{DIGEST}"
scopes = ["read"]
expires = 2099-12-31
"""


@pytest.fixture
def file(world):
    world.settings["tenants_file"] = world.tenants_file
    world.tenants_file.write_text(FILE)
    return world.tenants_file


async def test_only_a_listed_key_gets_in(world, file, x):
    replica, post = await world.start(), x.add()

    async def status(authorization):
        headers = {"Authorization": authorization} if authorization else {}
        path = "/api/v1/get_tweet"
        return (await replica.client().send("POST", path, headers, json={"tweet": post.id})).status

    assert await status("Bearer open sesame") == await status("bearer  open sesame ") == 200
    for wrong in (None, "Bearer", "Bearer Open Sesame", f"Bearer {DIGEST}", "Basic open sesame"):
        assert await status(wrong) == 401
    assert (await replica.client().rpc("tools/list")).headers["WWW-Authenticate"] == "Bearer"


async def test_without_a_file_any_key_is_ignored(world, x):
    client = (await world.start()).client("anything")
    assert await client.outcome("get_tweet", tweet=x.add().id) == "ok"


async def test_a_key_works_through_its_last_day(world, x):
    key = world.key(expires=datetime.now(UTC).date())
    client, post = (await world.start()).client(key), x.add()
    assert await client.outcome("get_tweet", tweet=post.id) == "ok"
    world.advance(24 * 3600)
    assert "expired" in (await client.error("get_tweet", tweet=post.id)).message


async def test_a_changed_file_is_noticed_without_a_restart(world):
    world.key()
    replica = await world.start()
    client = replica.client(world.key(name="bob"))

    async def let_in():
        return (await client.rpc("tools/list")).status == 200

    assert await eventually(let_in)


@pytest.mark.parametrize("damage", ["", " \n", "[tenants", "[tenants.acme]\nrat = 1", None])
async def test_a_broken_file_keeps_the_last_good_version(world, file, x, damage):
    replica = await world.start()
    file.unlink() if damage is None else file.write_text(damage)
    await world.reload()
    assert await replica.client("open sesame").outcome("get_tweet", tweet=x.add().id) == "ok"
    await eventually(lambda: replica.logs("tenants_file_broken"))
    assert await replica.metric("xgate_tenants_file_ok") == 0


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FILE,
        FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        FILE.replace("\n", " \t\n\t").rstrip(),
        FILE.replace(DIGEST, f" {DIGEST.upper()} ").replace('"read"', '"Read"'),
        FILE.replace("600/minute", "600 / Minute").replace("2099-12-31", '"2099-12-31"'),
    ],
)
async def test_the_file_reads_the_same_however_it_was_saved(world, file, x, saved):
    file.write_bytes(saved.encode())
    client = (await world.start()).client("open sesame")
    assert await client.outcome("get_tweet", tweet=x.add().id) == "ok"


@pytest.mark.parametrize(
    ("old", "new", "line", "named"),
    [
        ("burst", "brust", 4, "brust"),
        ("= 100", "= 0", 4, "burst"),
        ("600/minute", "600/fortnight", 3, "600/minute"),
        ('"read"', '"root"', 8, "root"),
        ('"read"', "“read”", 8, "Invalid"),
        (DIGEST, "abc", 7, "64 hex"),
        ("sha256", "# sha256", 6, "sha256"),
        ("2099-12-31", '"soon"', 9, "date"),
        ("keys.alice", 'keys."a b"', 6, "a name is"),
        ("tenants.acme]", "tenant.acme]", 2, "tenant"),
        ("expires", f'[tenants.b.keys.c]\nsha256 = "{DIGEST}"\nexpires', 10, "the same key"),
        ("expires", "[tenants.b.grok]\nbackend = 'cli'\n#", 10, "second tenant"),
        ("expires", "[tenants.acme.grok]\napi_key_env = 'K'\n#", 9, "monthly_usd"),
    ],
)
async def test_a_mistake_is_named_with_its_line(world, file, old, new, line, named):
    file.write_text(FILE.replace(old, new), encoding="utf-8")
    with pytest.raises(ConfigError, match=rf"line {line}\b") as error:
        await world.start()
    assert named in str(error.value)


async def test_another_encoding_is_named_with_its_line(world, file):
    file.write_bytes(FILE.replace("them", "Zoë").encode("cp1252"))
    with pytest.raises(ConfigError, match=r"line 3.*UTF-8"):
        await world.start()


async def test_commands_make_a_working_key_and_revoke_it(world, x):
    assert (await world.run("tenant", "add", "team", "--rate", "5/Second")).code == 0
    key = (await world.run("key", "add", "team", "me", "--expires", "2099-01-01")).stdout
    assert key.strip() not in (world.folder / "xgate.toml").read_text()
    assert (await world.run("tenant", "list")).stdout.split()[5:9] == ["team", "5/second", "5", "1"]
    assert "2099-01-01" in (await world.run("key", "list", "team")).stdout

    client = (await world.start()).client(key.removesuffix("\n"))
    assert await client.outcome("get_tweet", tweet=x.add().id) == "ok"
    assert (await world.run("tenant", "remove", "team")).code == 0
    await world.reload()
    assert await client.outcome("get_tweet", tweet=x.add().id) == "unauthorized"


async def test_simultaneous_edits_all_land_and_keep_comments_and_mode(world, file):
    file.chmod(0o640)
    await world.environment()
    added = await asyncio.gather(*(world.run("key", "add", "acme", f"k.{n}") for n in range(4)))
    text = file.read_text()
    assert all(digest_of(run.stdout.strip().encode()) in text for run in added)
    assert set(FILE.splitlines()) <= set(text.splitlines())
    assert file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("key add acne bob", "known: acme"),
        ("key add acme alice", "already"),
        ("key add acme bob --scopes root", "--scopes"),
        ("key revoke acme bob", "no key 'bob'"),
        ("tenant add a:b", "a name is"),
    ],
)
async def test_a_refused_edit_changes_nothing(world, file, words, named):
    run = await world.run(*words.split())
    assert (run.code, run.stdout, file.read_text()) == (1, "", FILE)
    assert named in run.stderr


COMMENTED = f"""\
# Ask before you edit this.

# The night shift.
[tenants.night]
# burst = 5

# ---- Day ----

# The day shift.
[tenants.day]

# A contractor.
[tenants.day.keys.bob]
sha256 = "{"b" * 64}"
# On call.
[tenants.day.keys.carol]
sha256 = "{"c" * 64}"
"""


@pytest.mark.parametrize(
    ("words", "gone"),
    [
        (
            "key revoke day bob",
            f'\n# A contractor.\n[tenants.day.keys.bob]\nsha256 = "{"b" * 64}"\n',
        ),
        ("tenant remove night", "[tenants.night]\n# burst = 5\n"),
    ],
)
async def test_a_comment_stays_with_the_table_below_it(world, file, words, gone):
    file.write_text(COMMENTED)
    assert (await world.run(*words.split())).code == 0
    assert file.read_text() == COMMENTED.replace(gone, "")


async def test_a_new_key_does_not_come_between_a_comment_and_its_table(world, file):
    file.write_text(COMMENTED)
    key = (await world.run("key", "add", "night", "dan")).stdout.strip()
    added = f'[tenants.night.keys.dan]\nsha256 = "{digest_of(key.encode())}"\nscopes = ["read"]\n'
    assert file.read_text() == COMMENTED.replace("# ---- Day", f"{added}\n# ---- Day")


@pytest.mark.usefixtures("real_redis")
async def test_a_revocation_that_missed_redis_says_how_to_finish_it(world, file, x):
    client, copy = (await world.start()).client("open sesame"), world.folder / "copy.toml"
    copy.write_text(FILE)
    run = await world.run("key", "revoke", "acme", "alice", tenants_file=copy, redis_url=None)
    assert await client.outcome("get_tweet", tweet=x.add().id) == "ok"
    assert (await world.run(*run.stderr.splitlines()[0].partition("xgate ")[2].split())).code == 0
    assert await client.outcome("get_tweet", tweet=x.add().id) == "unauthorized"
