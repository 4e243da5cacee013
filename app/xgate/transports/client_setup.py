"""How to connect each MCP client. The page at / and docs/clients.md are both made from this."""

import json
import shlex
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from xgate.config.settings import LOOPBACK_NAMES

# open: no tenants file. keys: a tenants file. sign_in: that and a public URL, so OAuth as well.
Access = Literal["open", "keys", "sign_in"]

CLONE = "/path/to/xgate"
PROGRAM = f"{CLONE}/.venv/bin/xgate"
PASTE_KEY = "Replace `KEY` with your key."
EXPORT_KEY = "Set `XGATE_KEY` to your key in the environment that starts it."


class Step(NamedTuple):
    text: str  # `backticks` mark code
    code: str = ""  # to be copied
    language: str = "text"


@dataclass(frozen=True)
class Setup:
    client: str
    steps: list[Step]


def setups(url: str, access: Access) -> list[Setup]:
    """What to do in each client, for a gateway at `url`."""
    # To a client in the cloud, a public URL on loopback is as far off as an open gateway.
    on_loopback = access == "sign_in" and urlsplit(url).hostname in LOOPBACK_NAMES
    hosted: Access = "open" if on_loopback else access
    return [
        Setup("claude.ai and Claude Desktop", _claude(url, hosted)),
        Setup("ChatGPT", _chatgpt(url, hosted)),
        *(Setup(client.name, client.steps(access)) for client in _configured_clients(url)),
        Setup("n8n", _n8n(url, access)),
        Setup("OpenAI Responses API", _responses_api(url, hosted)),
    ]


def stdio_setups() -> list[Setup]:
    """What to do in each client that can start `xgate stdio` itself."""
    started = {"command": PROGRAM, "args": ["stdio"]}
    cursor = _json({"mcpServers": {"xgate": started}})
    codex = f'[mcp_servers.xgate]\ncommand = "{PROGRAM}"\nargs = ["stdio"]'
    opencode = _json({"mcp": {"xgate": {"type": "local", "command": [PROGRAM, "stdio"]}}})
    desktop = "In Settings > Developer > Edit Config, add this, then restart the app."
    return [
        Setup("Claude Desktop", [Step(desktop, cursor, "json")]),
        Setup("Claude Code", [Step("Run this.", f"claude mcp add xgate -- {PROGRAM} stdio", "sh")]),
        Setup("Cursor", [Step("Add this to `.cursor/mcp.json`.", cursor, "json")]),
        Setup("Codex CLI", [Step("Add this to `~/.codex/config.toml`.", codex, "toml")]),
        Setup("OpenCode", [Step("Add this to `opencode.json`.", opencode, "json")]),
    ]


@dataclass(frozen=True, kw_only=True)
class _Configured:
    """A client on the user's machine, set up by a command or a file."""

    name: str
    language: str
    where: str
    url_alone: str
    with_key: str
    key_hint: str
    sign_in: str

    def steps(self, access: Access) -> list[Step]:
        if access == "keys":
            return [Step(f"{self.where} {self.key_hint}", self.with_key, self.language)]
        add = Step(self.where, self.url_alone, self.language)
        if access == "open":
            return [add]
        instead = f"Or skip sign-in and send a key. {self.key_hint}"
        return [add, Step(self.sign_in), Step(instead, self.with_key, self.language)]


def _configured_clients(url: str) -> list[_Configured]:
    address = shlex.quote(url)
    header = '--header "Authorization: Bearer KEY"'
    claude = f"claude mcp add --transport http xgate {address}"
    # Without the scope, Gemini CLI would write the key into the project, where it gets committed.
    gemini = "gemini mcp add --scope user --transport http"
    codex = f'[mcp_servers.xgate]\nurl = "{url}"'
    vscode = {"type": "http", "url": url}
    prompt = {"type": "promptString", "id": "xgate", "description": "xgate key", "password": True}
    opencode = {"type": "remote", "url": url}
    return [
        _Configured(
            name="Claude Code",
            language="sh",
            where="Run this.",
            url_alone=claude,
            with_key=f"{claude} {header}",
            key_hint=PASTE_KEY,
            sign_in="Then enter `/mcp` in Claude Code, choose xgate and sign in.",
        ),
        _Configured(
            name="Cursor",
            language="json",
            where="Add this to `.cursor/mcp.json`.",
            url_alone=_json({"mcpServers": {"xgate": {"url": url}}}),
            with_key=_json({"mcpServers": {"xgate": {"url": url} | _bearer("${env:XGATE_KEY}")}}),
            key_hint=EXPORT_KEY,
            sign_in="Then find xgate in Cursor's MCP settings and sign in.",
        ),
        _Configured(
            name="VS Code",
            language="json",
            where="Add this to `.vscode/mcp.json`.",
            url_alone=_json({"servers": {"xgate": vscode}}),
            with_key=_json(
                {"servers": {"xgate": vscode | _bearer("${input:xgate}")}, "inputs": [prompt]}
            ),
            key_hint="VS Code asks for your key once.",
            sign_in="Then start the server, and VS Code asks you to sign in.",
        ),
        _Configured(
            name="Codex CLI",
            language="toml",
            where="Add this to `~/.codex/config.toml`.",
            url_alone=codex,
            with_key=f'{codex}\nbearer_token_env_var = "XGATE_KEY"',
            key_hint=EXPORT_KEY,
            sign_in="Then run `codex mcp login xgate`.",
        ),
        _Configured(
            name="Gemini CLI",
            language="sh",
            where="Run this.",
            url_alone=f"{gemini} xgate {address}",
            with_key=f"{gemini} {header} xgate {address}",
            key_hint=PASTE_KEY,
            sign_in="Then enter `/mcp auth xgate` in Gemini CLI.",
        ),
        _Configured(
            name="OpenCode",
            language="json",
            where="Add this to `opencode.json`.",
            url_alone=_json({"mcp": {"xgate": opencode}}),
            with_key=_json(
                {"mcp": {"xgate": opencode | {"oauth": False} | _bearer("{env:XGATE_KEY}")}}
            ),
            key_hint=EXPORT_KEY,
            sign_in="Then run `opencode mcp auth xgate`.",
        ),
    ]


def _claude(url: str, access: Access) -> list[Step]:
    add = (
        "Connectors call from Anthropic's servers, so they need public HTTPS. "
        "In Customize > Connectors, choose Add custom connector and enter this URL."
    )
    if access == "sign_in":
        return [Step(add, url), Step("Then choose Connect and sign in.")]
    if access == "keys":
        return [
            Step(add, url),
            Step(
                "If your plan offers request headers, add `Authorization: Bearer KEY` with your "
                "key. If not, it needs sign-in, which the operator turns on with "
                "`XGATE_PUBLIC_URL`."
            ),
        ]
    return [
        _out_of_reach("Anthropic"),
        Step(f"Claude Desktop can start its own xgate instead, from your clone at `{CLONE}`."),
        *stdio_setups()[0].steps,
    ]


def _chatgpt(url: str, access: Access) -> list[Step]:
    if access == "open":
        return [_out_of_reach("OpenAI")]
    if access == "keys":
        reason = "ChatGPT cannot send a key. It needs sign-in, which the operator turns on with"
        return [Step(f"{reason} `XGATE_PUBLIC_URL`.")]
    return [
        Step(
            "ChatGPT calls from OpenAI's servers, so it needs public HTTPS. "
            "On the web, turn on developer mode and add a custom MCP server with this URL.",
            url,
        ),
        Step("Choose OAuth and sign in. When your tools change, choose Refresh there."),
    ]


def _n8n(url: str, access: Access) -> list[Step]:
    authentication = {
        "open": "Leave Authentication at None. n8n must run on this machine, not in a container.",
        "keys": "Set Authentication to Bearer Auth, with your key as the token.",
        "sign_in": "Set Authentication to MCP OAuth2 and sign in, or to Bearer Auth with a key.",
    }
    add = "Add an MCP Client Tool node with the transport HTTP Streamable and this endpoint."
    return [Step(add, url), Step(authentication[access])]


def _responses_api(url: str, access: Access) -> list[Step]:
    if access == "open":
        return [_out_of_reach("OpenAI")]
    tool = {"type": "mcp", "server_label": "xgate", "server_url": url}
    code = _json(tool | _bearer("KEY") | {"require_approval": "never"})
    return [
        Step(f"Add this to the request's `tools`. {PASTE_KEY}", code, "json"),
        Step("It has no sign-in, and calls from OpenAI's servers, so the URL must be public."),
    ]


def _out_of_reach(company: str) -> Step:
    return Step(
        f"The calls come from {company}'s servers, which cannot reach this machine. "
        "They need public HTTPS: a gateway with a tenants file, and `XGATE_PUBLIC_URL` set to "
        "such an address."
    )


def _bearer(key: str) -> dict[str, object]:
    return {"headers": {"Authorization": f"Bearer {key}"}}


def _json(value: object) -> str:
    return json.dumps(value, indent=2)
