"""Grok through xAI's Responses API, on a tenant's own key."""

import asyncio
from collections.abc import Mapping

from xgate.config.tenants import Grok
from xgate.model.faults import (
    LoginRequired,
    RateLimited,
    SourceFailure,
    SourceSilent,
    SourceUnreachable,
    Timeout,
    Unavailable,
)
from xgate.model.grok import Answer, NoAnswer, Question
from xgate.services.paid.credentials import credential
from xgate.services.paid.grok_runs import OnStage
from xgate.sources import xai
from xgate.telemetry.context import Context
from xgate.upstream.exchange import Reply
from xgate.upstream.http import Http, retry_after

# Only a rate limit is tried again: any other failure may have been billed.
PAUSES = (1, 2)
LONGEST_PAUSE = 30


class _Ended(Exception):
    """The run's last event has come. Middleware may hold the connection open long after it."""


class GrokApi:
    def __init__(self, http: Http, environment: Mapping[str, str], context: Context) -> None:
        self._http = http
        self._environment = environment
        self._settings = context.settings

    async def ask(self, tenant: str, setup: Grok, question: Question, on_stage: OnStage) -> Answer:
        settings, clock = self._settings, asyncio.get_running_loop().time
        try:
            key = credential(self._environment, setup.api_key_env, "xAI API key")
        except LoginRequired as fault:
            raise NoAnswer(fault, 0) from None
        request = xai.request(question, settings.xai_model, settings.grok_max_turns, key, tenant)

        stream = xai.Stream()

        def on_chunk(chunk: bytes) -> None:
            if stream.ends_with(chunk):
                raise _Ended
            if stage := xai.stage_of(chunk):
                on_stage(stage)

        deadline, pauses = clock() + settings.grok_timeout, list(PAUSES)
        while True:
            try:
                reply = await self._http.open().send(
                    settings.xai_base_url, request, deadline - clock(), on_chunk
                )
            except _Ended:
                reply = Reply(200, bytes(stream.received))
            except SourceFailure as failure:
                if answer := xai.salvage(bytes(stream.received)):
                    return answer
                raise no_answer("xAI", failure, settings.grok_timeout) from None
            asked = retry_after(reply)
            try:
                return xai.parse(reply, asked)
            except NoAnswer as refusal:
                if not isinstance(refusal.fault, RateLimited) or not pauses:
                    raise
                backoff = pauses.pop(0)
                pause = backoff if asked is None else asked
                if pause > min(LONGEST_PAUSE, (deadline - clock()) / 2):
                    raise
            stream = xai.Stream()
            on_stage("waiting out xAI's rate limit")
            await asyncio.sleep(pause)


def no_answer(who: str, failure: SourceFailure, seconds: float) -> NoAnswer:
    """Only a run that never began is known to have cost nothing."""
    if isinstance(failure, SourceSilent):
        late = f"Grok did not finish within {seconds:g} s (XGATE_GROK_TIMEOUT)."
        return NoAnswer(Timeout(f"{late} Ask a narrower question."), None)
    fault = Unavailable(f"No answer from {who}: {failure}. The operator can run `xgate doctor`.")
    return NoAnswer(fault, 0 if isinstance(failure, SourceUnreachable) else None)
