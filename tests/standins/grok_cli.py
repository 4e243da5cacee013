"""A stand-in for the Grok CLI: an executable that records how it was run and follows a script."""

import json
import sys

# It lives beside its script and its record, since nothing reaches it through the environment.
PROGRAM = """
import json, os, pathlib, subprocess, sys, time, urllib.parse

here, words = pathlib.Path(__file__).parent, sys.argv[1:]
script = json.loads((here / "script.json").read_text())
state = pathlib.Path(os.environ["GROK_HOME"])
run = {"words": words, "env": dict(os.environ), "cwd": os.getcwd(), "files": os.listdir()}
run["pids"] = [os.getpid()]
if "--prompt-file" in words:
    run["prompt"] = pathlib.Path(words[words.index("--prompt-file") + 1]).read_text("utf-8")
    session = state / "sessions" / urllib.parse.quote(os.getcwd(), safe="")
    session.mkdir(parents=True)
    (state / "logs").mkdir(exist_ok=True)
    shared = (session.parent / "session_search.sqlite", state / "logs" / "unified.jsonl")
    for transcript in (session / "chat_history.jsonl", *shared):
        transcript.write_text(run["prompt"], "utf-8")
    if script.get("child"):
        run["pids"].append(subprocess.Popen(["sleep", "60"]).pid)
with (here / "runs.jsonl").open("a") as record:
    print(json.dumps(run), file=record)

signed_in = (state / "auth.json").exists()
if script.get("stderr") and ("--sandbox" in words or "GROK_SANDBOX" in os.environ):
    sys.exit(script["stderr"])
elif words[0] == "login":
    (state / "auth.json").write_text("{}")
elif words[0] == "models":
    print("You are logged in with grok.com." if signed_in else "You are not authenticated.")
elif words[0] == "inspect":
    print(json.dumps({"grokVersion": "1.0.41", "hooks": [], **script.get("inspect", {})}))
elif not signed_in:
    print(json.dumps({"type": "error", "message": "Not signed in. To authenticate, run: ..."}))
    sys.exit(1)
else:
    for line in script["lines"]:
        print(json.dumps(line), flush=True)
    while script.get("flood"):
        print("x" * 65536)
    time.sleep(script.get("sleep", 0))
    sys.exit(script.get("exit", 0))
"""

SEARCH = {"type": "tool_call", "rawInput": {"variant": "XSearch", "backend": True}}


def text(data):
    return {"type": "text", "data": data}


def end(reason="end_turn", **fields):
    return {"type": "end", "stopReason": reason, "modelUsage": {"grok-4.6": {}}, **fields}


class FakeGrokCli:
    def __init__(self, world):
        self._folder = world.folder / "grok-bin"
        self._folder.mkdir()
        self.state = world.folder / "grok-home" / ".grok"
        program = self._folder / "grok"
        program.write_text(f"#!{sys.executable} -IS\n{PROGRAM}")
        program.chmod(0o755)
        world.settings["GROK_BIN"] = program
        self.does(SEARCH, text("An answer."), end())

    def does(self, *lines, **options):
        (self._folder / "script.json").write_text(json.dumps({"lines": lines, **options}))

    def sign_in(self):
        self.state.mkdir(parents=True, exist_ok=True)
        (self.state / "auth.json").write_text("{}")

    @property
    def runs(self):
        record = self._folder / "runs.jsonl"
        return list(map(json.loads, record.read_text().splitlines())) if record.exists() else []
