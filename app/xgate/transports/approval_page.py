"""The page where a person approves or denies a write.

The address is hard to guess and shows one request. Deciding takes a key, typed in each time, so
there is no session or cookie for another site to ride on.
"""

import math
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from xgate.model.account import Approval, visible
from xgate.model.faults import Fault, InvalidArgument, NotFound, Unauthorized
from xgate.services.account.approvals import DOUBT, Approvals
from xgate.transports.pages import Pages

_ACTIONS = {
    "post": "Publish a post",
    "reply": "Publish a reply",
    "like": "Like a post",
    "unlike": "Remove a like",
    "repost": "Repost a post",
    "unrepost": "Undo a repost",
    "bookmark": "Bookmark a post",
    "unbookmark": "Remove a bookmark",
}


def approval_routes(approvals: Approvals, pages: Pages) -> list[BaseRoute]:
    async def page(request: Request) -> Response:
        try:
            approval = await approvals.find(request.path_params["id"])
            if request.method == "POST":
                return await decide(approval, await request.body())
            return show(approval)
        except Fault as fault:
            title = "Nothing to approve" if isinstance(fault, NotFound) else "That did not work"
            return pages.fault(title, fault)

    async def decide(approval: Approval, body: bytes) -> Response:
        form = dict(parse_qsl(body.decode(errors="replace")))
        try:
            if form.get("decision") not in ("approve", "deny"):
                raise InvalidArgument("Press Approve or Deny.")
            person = await approvals.approver(form.get("key", ""), approval)
            await approvals.decide(approval, form["decision"] == "approve", person)
        except Unauthorized as refusal:
            return show(approval, 403, refusal.message)
        except InvalidArgument as refusal:
            return show(await approvals.find(approval.request.id), 400, refusal.message)
        # So that reloading the page does not send the key again.
        return RedirectResponse(f"/approvals/{approval.request.id}", 303)

    def show(approval: Approval, status: int = 200, error: str | None = None) -> Response:
        write = approval.request.write
        lines = write.text.split("\n") if write.text else []
        return pages.render(
            "approval.html",
            status,
            approval=approval,
            action=_ACTIONS[write.action],
            asker=visible(approval.request.key),
            lines=list(map(visible, lines)),
            escaped=any(visible(line) != line for line in lines),
            minutes=math.ceil(approval.seconds_left / 60),
            doubt=DOUBT if approval.doubted else None,
            error=error,
        )

    return [Route("/approvals/{id}", page, methods=["GET", "POST"])]
