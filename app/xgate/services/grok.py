"""A Grok search from question to result: the run's answer, with its citations checked."""

from xgate.config.tenants import Caller
from xgate.model.faults import Unavailable
from xgate.model.grok import GrokResult, Question
from xgate.model.money import to_usd
from xgate.services.citations import Citations
from xgate.services.grok_runs import GrokRuns, Outcome, Progress
from xgate.telemetry.context import Context

RUNNING = (
    "Grok is still working. Repeat this exact call to wait for its answer; "
    "that does not start or pay for another run."
)


class GrokSearch:
    def __init__(self, runs: GrokRuns, citations: Citations, context: Context) -> None:
        self._runs = runs
        self._citations = citations
        self._context = context
        self.run_seconds = context.settings.grok_timeout

    async def ask(
        self,
        caller: Caller,
        question: Question,
        fresh: bool,
        deadline: float,
        progress: Progress | None,
    ) -> GrokResult:
        setup = caller.setup.grok
        if setup is None:
            raise Unavailable("Grok is not set up for this tenant.")
        async with self._runs.outcome(caller, setup, question, fresh, deadline, progress) as found:
            if found is None:
                return GrokResult(state="running", backend=setup.backend, notes=(RUNNING,))
            outcome, awaited = found
            if answer := outcome.answer:
                citations, notes = await self._citations.check(caller, question, answer, deadline)
                # The CLI lists no citations, so there a link that proves real counts as one.
                proved = setup.backend == "cli" and any(c.check == "ok" for c in citations)
                sourced = answer.searched or bool(answer.cited) or proved
                remarks = self._remarks(outcome, awaited, sourced, bool(citations))
                return GrokResult(
                    state="done",
                    answer=answer.text,
                    sourced=sourced,
                    citations=citations,
                    cost_usd=to_usd(outcome.ticks),
                    model=answer.model,
                    backend=setup.backend,
                    notes=(*remarks, *notes),
                )
        assert outcome.failure is not None
        raise outcome.failure.fault(outcome.ticks)

    def _remarks(self, outcome: Outcome, awaited: bool, sourced: bool, cites: bool) -> list[str]:
        assert outcome.answer is not None
        age = max(0, round(self._context.now() - outcome.at))
        remarks = {
            "Grok ran no search, so this answer is from its memory and is not evidence.": (
                not sourced
            ),
            "Grok searched but cites nothing, so nothing in the answer could be checked.": (
                sourced and not cites
            ),
            "Grok was stopped early, so the answer is incomplete.": outcome.answer.cut_short,
            "The cost was not reported, so `cost_usd` is the whole reserve, which was counted.": (
                outcome.answer.ticks is None
            ),
            f"This answer was kept from a run {age} s ago and was not paid for again. "
            "Set `fresh` for a new run.": not awaited,
        }
        return [remark for remark, applies in remarks.items() if applies]
