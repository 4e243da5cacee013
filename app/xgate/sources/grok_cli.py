"""The Grok CLI, kept to search: its command line, environment, prompt and output.

The CLI is a coding agent that reads files and runs commands unless it is stopped. No single flag
is a boundary, so tools are removed, denied and sandboxed, and a run that calls one is ended.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from xgate.model.faults import (
    BudgetExhausted,
    Fault,
    LoginRequired,
    RateLimited,
    Unavailable,
)
from xgate.model.grok import Answer, NoAnswer, Question
from xgate.sources import xai
from xgate.sources.reading import Json, as_list, as_text, at, json_object

CHECKED_VERSION = "1.0.41"

# `--tools x_search` would keep every local tool, so X search has to name the ones to remove.
REMOVED_TOOLS = (
    "run_terminal_cmd,read_file,search_replace,list_dir,grep,todo_write,task,kill_task,"
    "get_task_output,wait_tasks,scheduler_create,scheduler_delete,scheduler_list,monitor,"
    "search_tool,use_tool,update_goal,workflow,web_fetch,image_gen,image_edit,lsp,Agent,"
    "write,enter_plan_mode,exit_plan_mode,ask_user_question,send_feedback,image_to_video,"
    "reference_to_video"
)
DENIED = ("Bash", "Read", "Edit", "Grep", "MCPTool", "WebFetch")
SWITCHES = {
    "NO_COLOR": "1",
    "GROK_DISABLE_AUTOUPDATER": "1",
    "GROK_MEMORY": "0",
    "GROK_SUBAGENTS": "0",
    "GROK_WORKFLOWS": "0",
    "GROK_TELEMETRY_ENABLED": "0",
    "GROK_TELEMETRY_TRACE_UPLOAD": "0",
}
SANDBOXED = {"GROK_SANDBOX": "strict"}  # for a subcommand, which takes no --sandbox
SANDBOX_FIX = "On Linux the operator must install bubblewrap, and let it make user namespaces."
INHERITED = ("PATH", "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE")
# What `grok inspect` lists that would run code or add to the prompt.
ADD_ONS = ("hooks", "skills", "plugins", "mcpServers", "lspServers", "projectInstructions")

_MENTION = re.compile(r"(?<![\w@])@(?=\w{1,15}(?![\w/\\~@-]|\.\w))", re.ASCII)


def environment(home: Path, ours: Mapping[str, str]) -> dict[str, str]:
    """Built from nothing: given XAI_API_KEY, a CLI that is signed out would bill it."""
    inherited = {name: value for name, value in ours.items() if name.upper() in INHERITED}
    return inherited | SWITCHES | {"HOME": str(home), "GROK_HOME": str(state_folder(home))}


def state_folder(home: Path) -> Path:
    return home / ".grok"


def arguments(question: Question, prompt_file: Path, model: str | None, turns: int) -> list[str]:
    """Nothing that a caller wrote is among them."""
    words = ["--prompt-file", str(prompt_file), "--output-format", "streaming-json", "--verbatim"]
    words += ["--no-alt-screen", "--no-subagents", "--no-memory", "--no-plan"]
    words += ["--max-turns", str(turns), "--sandbox", "strict"]
    words += ["--disallowed-tools", REMOVED_TOOLS]
    for rule in DENIED:
        words += ["--deny", rule]
    if question.kind == "web":
        words += ["--tools", "web_search"]
    return [*words, "--model", model] if model else words


def prompt(question: Question) -> str:
    """Opens with our words, as a leading / is a command. Holds no @, as that attaches a file."""
    things = "posts by these X accounts" if question.kind == "x" else "pages on these domains"
    lines = [xai.instructions(question), "Use no tool but search."]
    if question.allowed:
        lines.append(f"Use only {things}: {', '.join(question.allowed)}.")
    if question.excluded:
        lines.append(f"Leave out {things}: {', '.join(question.excluded)}.")
    if question.from_date:
        lines.append(f"Use only posts made on or after {question.from_date} (UTC).")
    if question.to_date:
        lines.append(f"Use only posts made on or before {question.to_date} (UTC).")
    text = "\n".join([*lines, "", "The request:", question.query])
    return _MENTION.sub("", text).replace("@", " at ")


class Output:
    """Reads a run's `streaming-json` lines as they arrive."""

    def __init__(self) -> None:
        self.stage = "thinking"
        self._texts: list[str] = []
        self._searched = False
        self._began = False  # whether the model has been heard from
        self._end: Json = {}
        self._error = ""

    def read(self, line: bytes) -> None:
        """Raises NoAnswer, which must end the run, when the CLI reaches for a local tool."""
        event = xai.mended_json(line)
        kind = event.get("type")
        self._began |= kind in ("text", "thought", "tool_call", "usage", "end")
        if kind == "text":
            if text := as_text(event.get("data")):
                # What it writes after a search is a new message, not the rest of a word.
                resumed = self._texts and self.stage == "searching"
                touching = resumed and not (self._texts[-1][-1].isspace() or text[0].isspace())
                self._texts.append(f"\n\n{text}" if touching else text)
                self.stage = "writing its answer"
        elif kind == "tool_call":
            hosted = at(event, "rawInput", "backend") is True
            if not hosted and event.get("toolName") != "web_search":
                stopped = "Grok tried to use a tool other than search, so the run was stopped."
                raise NoAnswer(Unavailable(f"{stopped} Reword the request as a search."), None)
            self._searched, self.stage = True, "searching"
        elif kind == "end":
            self._end = event
        elif kind == "error":
            self._error = as_text(event.get("message")) or "error"

    def answer(self, exit_code: int, stderr: str) -> Answer:
        """Raises NoAnswer unless the run ended cleanly."""
        ticks = xai.cost_of(self._end.get("total_cost_usd_ticks"), worked=self._began)
        reason = str(self._end.get("stopReason")).replace("_", "").lower()  # once "EndTurn"
        if exit_code == 0 and reason == "endturn" and not self._error:
            if not (text := "".join(self._texts)):
                raise NoAnswer(xai.no_text(), ticks)
            models = self._end.get("modelUsage")
            model = xai.model_name(next(iter(models), None)) if isinstance(models, dict) else None
            return Answer(text=text, searched=self._searched, model=model, ticks=ticks)
        if refusal := refusal_in(self._error or stderr):
            raise NoAnswer(refusal, ticks if self._began else 0)
        if reason in ("maxturnrequests", "maxtokens"):
            raise NoAnswer(xai.no_text(), ticks)
        if reason == "refusal":
            raise NoAnswer(Unavailable("Grok declined to answer this request."), ticks)
        failed = f"The Grok CLI ended without finishing (exit code {exit_code})."
        raise NoAnswer(Unavailable(f"{failed} The operator can run `xgate doctor`."), ticks)


def refusal_in(message: str) -> Fault | None:
    """The fault for a message that says why the CLI would not run."""
    if "Not signed in" in message:
        return LoginRequired(
            "The Grok CLI is not signed in. The gateway's operator must run `xgate grok login`."
        )
    if "usage limit" in message:
        return BudgetExhausted("The Grok login has used its free allowance. Try again tomorrow.")
    if "rate limit" in message:
        return RateLimited("The Grok subscription is at its plan's rate limit.", 60)
    if lacks_sandbox(message):
        return Unavailable(f"The Grok CLI could not start its sandbox. {SANDBOX_FIX}")
    return None


def lacks_sandbox(message: str) -> bool:
    return "sandbox could not" in message or "bwrap" in message


def signed_in(models_output: bytes) -> bool:
    return b"You are logged in" in models_output


def inspection(output: bytes) -> tuple[str | None, list[str]] | None:
    """From `grok inspect --json`: the version, and the kinds of add-on that the CLI would load."""
    report = json_object(output)
    if report is None:
        return None
    loaded = [kind for kind in ADD_ONS if any(map(_is_added, as_list(report.get(kind))))]
    return xai.model_name(report.get("grokVersion")), loaded


def _is_added(entry: object) -> bool:
    return at(entry, "source", "type") not in ("builtin", "bundled")
