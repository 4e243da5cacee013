"""Whether an account is signed in, and letting its owner sign it in."""

import asyncio
import contextlib

from msgspec.structs import replace

from xgate.config.tenants import Account, Caller
from xgate.model.account import SignedOut
from xgate.model.check import OK, Check
from xgate.model.faults import Fault, LoginRequired, RateLimited, SourceFailure
from xgate.services.account.visits import Visits, signed_out, stopped
from xgate.services.directory import Directory
from xgate.sources.xweb.graphql import NAME
from xgate.store.account import SIGNED_IN, SIGNED_OUT
from xgate.telemetry.context import Context

LOGIN_SECONDS = 300
LOOK_SECONDS = 8  # for a live check, so that `doctor` stays quick
STILL_OUT = (
    "The account is still signed out. If X's page shows it as signed in, log out there. "
    "Then run this again."
)


class Login:
    def __init__(self, visits: Visits, directory: Directory, context: Context) -> None:
        self._visits, self._directory, self._context = visits, directory, context

    async def status(self, caller: Caller, live: bool) -> dict[str, dict[str, object]]:
        """The account's part of `status`, for a key that may use it."""
        account = caller.setup.account
        if account is None or caller.scopes.isdisjoint({"account", "write"}):
            return {}
        check = await self.check(caller.tenant, account, live)
        part = {"state": check.state, "detail": check.detail, "allow_writes": account.allow_writes}
        return {"account": part | ({"fix": check.fix} if check.fix else {})}

    async def checkup(self) -> list[Check]:
        """The accounts' part of `xgate doctor`."""

        async def named(tenant: str, account: Account) -> Check:
            return replace(await self.check(tenant, account, live=True), name=f"{NAME} {tenant}")

        tenants = self._directory.tenants.by_name.items()
        return await asyncio.gather(*(named(name, t.account) for name, t in tenants if t.account))

    async def check(self, tenant: str, account: Account, live: bool) -> Check:
        """What is known of the account. `live` first loads X's home page, which costs a read."""
        try:
            await self._visits.require_tools()
            if live:
                with contextlib.suppress(LoginRequired, RateLimited):  # told below, from the state
                    await asyncio.wait_for(self._look(tenant, account), LOOK_SECONDS)
            known = await self._visits.state(tenant, account).known()
        except Fault as fault:
            return Check(NAME, "down", "it cannot be used", fault.message)
        except TimeoutError:
            late = f"X's page did not show within {LOOK_SECONDS} s"
            await self._visits.remember(tenant, account, f"{late}.")
            return Check(NAME, "down", late, "Look at the account's Chrome, and check again.")
        if known.stopped:
            return Check(NAME, "stopped", known.stopped, stopped(tenant, known.stopped).message)
        if known.last_visit == SIGNED_OUT:
            fix = signed_out(tenant, "X wants a login").message
            return Check(NAME, "login_required", "signed out", fix)
        if known.resting:
            return Check(NAME, "throttled", f"resting, because {known.resting}")
        if known.last_visit is None:
            return Check(NAME, "unchecked", "not seen in the last few minutes")
        if known.last_visit != SIGNED_IN:
            return Check(NAME, "down", "its last use failed", known.last_visit)
        writes = f"; writes rest, because {known.writes_resting}" if known.writes_resting else ""
        return Check(NAME, OK, f"signed in{writes}")

    async def sign_in(self, tenant: str, account: Account) -> None:
        """Shows X's login page, and returns once the owner is in. Works on a stopped account."""
        visits, settings = self._visits, self._context.settings
        address = await visits.require_tools()
        from xgate.sources.xweb.page import LOGIN_PATH, NAVIGATION, XPage, check_signed_in
        from xgate.upstream.chrome_profile import Profile, find_chrome

        url = address.rstrip("/") + LOGIN_PATH
        async with visits.alone(account):
            if account.profile_dir:
                chrome = find_chrome(settings.chrome_bin)
                await Profile(account.profile_dir).show_window(chrome, url, LOGIN_SECONDS)
            browser = await visits.browser(tenant, account)
            try:
                if account.cdp_url:
                    async with browser.tab(reuse=False) as tab, asyncio.timeout(LOGIN_SECONDS):
                        # X sends a visitor on from here to its login or unlocking page, if need be.
                        await tab.goto(address.rstrip("/") + "/home", wait_until="commit")
                        await tab.bring_to_front()
                        await tab.wait_for_selector(NAVIGATION, state="attached", timeout=0)
                async with browser.tab() as tab:
                    await check_signed_in(XPage(tab, address, settings.timeout, self._context.now))
            except TimeoutError:
                raise LoginRequired("The account is still signed out. Run this again.") from None
            except SourceFailure as failure:
                fault = await visits.heed(tenant, account, failure)
                raise (
                    LoginRequired(STILL_OUT) if isinstance(failure, SignedOut) else fault
                ) from None
            await visits.went_well(tenant, account)

    async def _look(self, tenant: str, account: Account) -> None:
        from xgate.sources.xweb.page import check_signed_in

        async with self._visits.alone(account), self._visits.page(tenant, account, "read") as page:
            await check_signed_in(page)
            await self._visits.went_well(tenant, account)
