"""A Grok search from question to result: the run's answer, with its citations checked."""

from collections.abc import Callable

from xgate.config.tenants import Caller, Grok
from xgate.model.faults import InvalidArgument, Unavailable
from xgate.model.grok import GrokResult, Question, first_offset
from xgate.model.money import to_usd
from xgate.services.paid.citations import Citations
from xgate.services.paid.grok_runs import GrokRuns, Outcome, Progress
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
        hung_up: Callable[[], bool] | None,
    ) -> GrokResult:
        setup = _setup_of(caller)
        waiting = self._runs.outcome(caller, setup, question, fresh, deadline, progress, hung_up)
        async with waiting as found:
            if found is None:
                return GrokResult(state="running", backend=setup.backend, notes=(RUNNING,))
            outcome, awaited = found
            if outcome.answer:
                return await self._checked(caller, question, outcome, awaited, deadline)
        assert outcome.failure is not None
        raise outcome.failure.fault(outcome.ticks)

    async def read_on(
        self, caller: Caller, question: Question, offset: int, deadline: float
    ) -> GrokResult:
        """The kept answer that `offset` is a place in. Never starts a run."""
        outcome = await self._runs.kept(caller, _setup_of(caller), question)
        text = outcome.answer.text if outcome and outcome.answer else ""
        if outcome is None or not 0 <= offset - first_offset(text) < len(text):
            raise InvalidArgument(
                "`answer_offset` is not a `next_offset` of the answer kept for this call. That "
                "answer may have expired or been replaced. Leave it out to read from the start."
            )
        return await self._checked(caller, question, outcome, False, deadline)

    async def _checked(
        self, caller: Caller, question: Question, outcome: Outcome, awaited: bool, deadline: float
    ) -> GrokResult:
        answer, backend = outcome.answer, _setup_of(caller).backend
        assert answer is not None
        citations, notes = await self._citations.check(caller, question, answer, deadline)
        # The CLI lists no citations, so there a link that proves real counts as one.
        proved = backend == "cli" and any(c.check == "ok" for c in citations)
        sourced = answer.searched or bool(answer.cited) or proved
        return GrokResult(
            state="done",
            answer=answer.text,
            sourced=sourced,
            citations=citations,
            cost_usd=to_usd(outcome.ticks),
            model=answer.model,
            backend=backend,
            notes=(*self._remarks(outcome, awaited, sourced, bool(citations)), *notes),
        )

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


def _setup_of(caller: Caller) -> Grok:
    if caller.setup.grok is None:
        raise Unavailable("Grok is not set up for this tenant.")
    return caller.setup.grok
