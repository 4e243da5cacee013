"""Reads the tenants file. Every error names its line."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from xgate.config.errors import ConfigError
from xgate.config.rates import Rate
from xgate.config.tenants import Key, Table, Tenant, Tenants

T = TypeVar("T")

DEFAULT_PATH = Path("xgate.toml")
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,63}")
NAME_RULE = "a name is 1 to 64 letters, digits and _ . @ + -, and starts with none of . @ + -"
VARIABLE_RULE = "give the variable's name, not its value: letters, digits and _, with no $"
DIGEST = re.compile(r"[0-9a-f]{64}")
MOST_BYTES = 16 * 2**20
# Fields whose values mean the same in any letter case.
CASELESS = frozenset({"sha256", "scopes", "backend", "use", "domains"})


class _File(Table, frozen=True):
    tenants: dict[str, Any] = msgspec.field(default_factory=dict)


class _Mistake(Exception):
    def __init__(self, path: tuple[str, ...], reason: str) -> None:
        self.path = path
        self.reason = reason


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ConfigError(f"{path} is larger than 16 MiB")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ConfigError(f"{path} does not exist. Make it with: xgate tenant add NAME") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ConfigError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8") from None


def read_tenants(path: Path) -> Tenants:
    return parse_tenants(read_text(path), path)


def parse_tenants(text: str, path: Path) -> Tenants:
    if not text.strip():  # what a reader sees while an editor saves
        raise ConfigError(f"{path} is empty. Add a tenant with: xgate tenant add NAME")
    try:
        file = _convert(tomllib.loads(text), _File, ())
        tenants = {name: _tenant(name, table) for name, table in file.tenants.items()}
        _check_together(tenants)
    except tomllib.TOMLDecodeError as error:
        last_line = f"at line {len(text.splitlines())}"
        raise ConfigError(f"{path}: {error}".replace("at end of document", last_line)) from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply") from None
    except _Mistake as mistake:
        where = f"{path}, line {_line_of(mistake.path, text)}: {'.'.join(mistake.path)}"
        raise ConfigError(f"{where}: {mistake.reason}") from None
    return Tenants(tenants)


def pick(named: Mapping[str, Any], kind: str, name: str) -> Any:
    """The tenant or key called `name`, or an error that lists those there are."""
    if name not in named:
        known = ", ".join(list(named)[:10]) or "none"
        raise ConfigError(f"There is no {kind} {name!r} (known: {known}). See: xgate {kind} --help")
    return named[name]


def _tenant(name: str, table: Any) -> Tenant:
    path = ("tenants", name)
    _check_name(path)
    tables = _convert(_convert(table, dict[str, Any], path).pop("keys", {}), dict[str, Any], path)
    keys = {key: _key((*path, "keys", key), fields) for key, fields in tables.items()}
    fields = {field: value for field, value in table.items() if field != "keys"}
    tenant = _convert(_tidy(fields), Tenant, path)
    _check_rate(tenant.rate, path)
    return msgspec.structs.replace(tenant, keys=keys)


def _key(path: tuple[str, ...], fields: Any) -> Key:
    _check_name(path)
    key = _convert(_tidy(fields), Key, path)
    if not DIGEST.fullmatch(key.sha256):
        raise _Mistake((*path, "sha256"), "expected the key's SHA-256 digest, as 64 hex digits")
    _check_rate(key.rate, path)
    return key


def _check_name(path: tuple[str, ...]) -> None:
    if not NAME.fullmatch(path[-1]):
        raise _Mistake(path, NAME_RULE)


def _check_rate(rate: str | None, path: tuple[str, ...]) -> None:
    try:
        if rate is not None:
            Rate.parse(rate)
    except ValueError as error:
        raise _Mistake((*path, "rate"), str(error)) from None


def _check_together(tenants: dict[str, Tenant]) -> None:
    owners: dict[str, str] = {}
    for name, tenant in tenants.items():
        if tenant.grok and tenant.grok.backend == "cli" and len(tenants) > 1:
            reason = "the CLI is one person's login, so it cannot be used with a second tenant"
            raise _Mistake(("tenants", name, "grok", "backend"), reason)
        for key_name, key in tenant.keys.items():
            if key.sha256 in owners:
                path = ("tenants", name, "keys", key_name, "sha256")
                raise _Mistake(path, f"the same key as {owners[key.sha256]}")
            owners[key.sha256] = f"{name}'s {key_name}"


def _tidy(value: Any, field: str = "") -> Any:
    """Drops the spaces and capitals that people type and that change no meaning."""
    match value:
        case str():
            return value.strip().lower() if field in CASELESS else value.strip()
        case list():
            return [_tidy(item, field) for item in value]
        case dict():
            return {name: _tidy(item, name) for name, item in value.items()}
    return value


def _convert(value: Any, kind: type[T], path: tuple[str, ...]) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        reason, _, at = str(error).partition(" - at `$")
        unknown = re.findall(r"unknown field `(.*)`", reason)
        inside = re.findall(r"\.(\w+)", at)
        if inside and inside[-1].endswith("_env"):
            reason = VARIABLE_RULE
        raise _Mistake((*path, *inside, *unknown), reason.replace("Object", "Table")) from None


def _line_of(path: tuple[str, ...], text: str) -> int:
    """The line that sets `path`, or the nearest table above it. tomllib keeps no positions."""
    table: tuple[str, ...] = ()
    best_line, best_depth = 1, 0
    for number, line in enumerate(text.split("\n"), start=1):
        if header := re.match(r"\s*\[+([^\]]+)\]", line):
            here = table = _dotted(header[1])
        elif assignment := re.match(r"([^=#]+)=", line):
            here = table + _dotted(assignment[1])
        else:
            continue
        depth = min(len(here), len(path))
        if here[:depth] == path[:depth] and depth > best_depth:
            best_line, best_depth = number, depth
    return best_line


def _dotted(names: str) -> tuple[str, ...]:
    return tuple(part.strip("\"'") for part in re.findall(r"\"[^\"]*\"|'[^']*'|[^.\s]+", names))
