"""Edits the tenants file: locked, checked, atomic, and with its comments kept."""

import contextlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock
from tomlkit.items import InlineTable

from xgate.config.errors import ConfigError
from xgate.config.table_comments import lift_comments, restore_comments
from xgate.config.tenants import digest_of
from xgate.config.tenants_file import NAME, NAME_RULE, parse_tenants, pick, read_text

Tables = MutableMapping[str, Any]

HEADER = "# Who may use this xgate. It holds no secret, and replicas reload it within 2 s.\n"
LOCK_WAIT = 30


def add_tenant(path: Path, name: str, fields: Mapping[str, object]) -> None:
    with _editing(path, create=True) as file:
        _add(_group(file, "tenants"), "tenant", name, fields)


def remove_tenant(path: Path, name: str) -> None:
    with _editing(path) as file:
        pick(file.get("tenants", {}), "tenant", name)
        del file["tenants"][name]


def add_key(path: Path, tenant: str, name: str, fields: Mapping[str, object]) -> str:
    """Returns the new key. Only its digest is stored."""
    key = f"xg_{secrets.token_urlsafe(32)}"
    with _editing(path) as file:
        keys = _group(pick(file.get("tenants", {}), "tenant", tenant), "keys")
        _add(keys, "key", name, {"sha256": digest_of(key.encode()), **fields})
    return key


def remove_key(path: Path, tenant: str, name: str) -> None:
    with _editing(path) as file:
        keys = pick(file.get("tenants", {}), "tenant", tenant).get("keys", {})
        pick(keys, "key", name)
        del keys[name]


def _group(parent: Tables, name: str) -> Any:
    if name not in parent:
        inline = isinstance(parent, InlineTable)
        parent[name] = tomlkit.inline_table() if inline else tomlkit.table(is_super_table=True)
    return parent[name]


def _add(group: Tables, kind: str, name: str, fields: Mapping[str, object]) -> None:
    if not NAME.fullmatch(name):
        raise ConfigError(f"{name!r} cannot name a {kind}: {NAME_RULE}")
    if name in group:
        raise ConfigError(f"There is already a {kind} {name!r}")
    group[name] = {field: value for field, value in fields.items() if value is not None}


@contextlib.contextmanager
def _editing(path: Path, create: bool = False) -> Iterator[Tables]:
    target = path.resolve()  # replace the file behind a link, not the link
    if not create:
        read_text(path)  # a clear error, before a lock file is left beside nothing
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock", timeout=LOCK_WAIT):
            text = read_text(path) if path.exists() else ""
            text = text if text.strip() else HEADER
            parse_tenants(text, path)
            bare, comments = lift_comments(text)
            file = tomlkit.parse(bare)
            yield file
            text = restore_comments(tomlkit.dumps(file), comments)
            text = text if text.strip() else HEADER  # an empty file would count as broken
            parse_tenants(text, path)
            _replace(target, text)
    except OSError as error:
        reason = error.strerror or "another edit holds its lock"
        raise ConfigError(f"{path} cannot be written: {reason}") from None


def _replace(target: Path, text: str) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".xgate-") as folder:
        draft = Path(folder, target.name)
        with draft.open("w", encoding="utf-8") as out:
            out.write(text)
            out.flush()
            os.fsync(out.fileno())
        if target.exists():
            shutil.copymode(target, draft)
            if os.name == "posix":  # an edit under sudo must leave it readable by the gateway
                with contextlib.suppress(PermissionError):
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        draft.replace(target)
