"""What can go wrong, and the one place that decides what a caller is told about it."""

import math
from typing import ClassVar


class Fault(Exception):
    """A failure whose message is written for the caller: what happened and what to do.

    The message never holds an upstream's words, an address of ours or a secret.
    """

    code: ClassVar[str]
    status: ClassVar[int]

    @property
    def message(self) -> str:
        return str(self)


class InvalidArgument(Fault):
    code, status = "invalid_argument", 400


class Unauthorized(Fault):
    code, status = "unauthorized", 401


class BudgetExhausted(Fault):
    code, status = "budget_exhausted", 402


class ForbiddenOrigin(Fault):
    code, status = "forbidden_origin", 403


class NotFound(Fault):
    """There is evidence that the thing does not exist, or is not public."""

    code, status = "not_found", 404


class UnknownTool(Fault):
    code, status = "unknown_tool", 404


class MethodNotAllowed(Fault):
    code, status = "method_not_allowed", 405


class LoginRequired(Fault):
    code, status = "login_required", 412


class TooLarge(Fault):
    code, status = "too_large", 413


class UnknownHost(Fault):
    code, status = "unknown_host", 421


class RateLimited(Fault):
    code, status = "rate_limited", 429

    def __init__(self, what: str, retry_after: float) -> None:
        self.retry_after = max(1, math.ceil(retry_after))
        super().__init__(f"{what} Try again in {self.retry_after} s.")


class OverShare(RateLimited):
    """One tenant's refusal, which says nothing about whether another may draw."""

    def __init__(self, source: str, tenant: str, retry_after: float) -> None:
        super().__init__(f"This tenant has used its share of {source}.", retry_after)
        self.tenant = tenant


class Internal(Fault):
    code, status = "internal", 500


class Unavailable(Fault):
    code, status = "unavailable", 503


class Timeout(Fault):
    code, status = "timeout", 504


class StoreAway(Unavailable):
    """Redis did not answer. A write that failed this way may still have happened."""

    def __init__(self) -> None:
        super().__init__("The gateway's store is not answering. Try again shortly.")


class SourceFailure(Exception):
    """A source could not tell us. The type says what to do next; the message is our own words."""

    kind: ClassVar[str]

    def __init__(
        self, reason: str, retry_after: float | None = None, *, source: str = "a source"
    ) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.source = source  # the runner fills this in for what a parser raises


class SourceDown(SourceFailure):
    """No answer, or a server error. Several in a row rest the source."""

    kind = "down"


class SourceUnreachable(SourceDown):
    """No connection was made, so the request was never sent."""


class SourceSilent(SourceDown):
    """The request's time ran out."""


class SourceChanged(SourceFailure):
    """An answer of a shape that we do not know. Several in a row rest the source."""

    kind = "changed"


class SourceThrottled(SourceFailure):
    """The source asked us to slow down, so it rests at once."""

    kind = "throttled"


class SourceBlocked(SourceFailure):
    """A challenge or a refusal of this address or key, so the source rests at once."""

    kind = "blocked"


class SourceUnsure(SourceFailure):
    """A proper answer that settles nothing, such as a bare 404. The source does not rest."""

    kind = "unsure"


class SourceSkipped(SourceFailure):
    """Not asked, because it is resting or turned off."""

    kind = "skipped"


class SourceResting(SourceSkipped):
    """`why` is the kind of the failure that began the rest."""

    def __init__(self, seconds: float, why: str) -> None:
        super().__init__(f"{why}, so it rests for {math.ceil(seconds)} s more", seconds)
        self.why = why


def no_source_could(what: str, failures: list[SourceFailure | RateLimited]) -> Fault:
    """The fault for a job that every source failed at. `what` reads like "read post 20"."""
    waits = [failure for failure in failures if isinstance(failure, RateLimited)]
    if waits:
        return min(waits, key=lambda wait: (not isinstance(wait, OverShare), wait.retry_after))
    reasons = "; ".join(f"{f.source}: {f}" for f in failures if isinstance(f, SourceFailure))
    return Unavailable(
        f"Could not {what} ({reasons or 'no source is turned on'}). "
        "This does not show that nothing is there. Try again shortly."
    )


def for_caller(error: BaseException, request_id: str) -> Fault:
    """What the caller may know about `error`. Anything unrecognised goes to the log alone."""
    match error:
        case Fault():
            return error
        case SourceFailure():
            return no_source_could("get an answer", [error])
        case TimeoutError():
            return Timeout("No source answered before the call's deadline. Try again shortly.")
        case _:
            return Internal(f"Internal error. Quote request {request_id} when you report it.")


def shown(text: str, most: int = 60) -> str:
    """A caller's text, quoted and cut short, for use inside a message."""
    return repr(text if len(text) <= most else text[:most] + "…")
