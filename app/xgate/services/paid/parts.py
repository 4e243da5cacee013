"""Everything that spends money, built on one ledger."""

from collections.abc import Mapping

from xgate.services.directory import Directory
from xgate.services.paid.grok_api import GrokApi
from xgate.services.paid.grok_cli import GrokCli
from xgate.services.paid.grok_runs import Backend, GrokRuns
from xgate.services.paid.usage import Usage
from xgate.services.paid.x_api_live import XApiLive
from xgate.services.paid.x_api_meter import XApiMeter
from xgate.services.paid.x_api_posts import XApiPosts
from xgate.store.ledger import Ledger
from xgate.store.redis import Store
from xgate.store.retries import Retries
from xgate.telemetry.context import Context
from xgate.upstream.http import Http


class Paid:
    def __init__(
        self,
        state: Store,
        cache: Store,
        http: Http,
        directory: Directory,
        environment: Mapping[str, str],
        context: Context,
    ) -> None:
        self.environment = environment
        self._retries = Retries(context.background)
        ledger = Ledger(state, self._retries, context)
        self.usage = Usage(ledger, directory, context)

        self.cli = cli = GrokCli(environment, context.settings)
        backends: dict[str, Backend] = {"api": GrokApi(http, environment, context), "cli": cli}
        self.grok_runs = GrokRuns(backends, ledger, state, self._retries, context)

        self.meter = meter = XApiMeter(http, ledger, self.usage.tool.get, environment, context)
        self.x_api_posts = XApiPosts(meter, cache, context)
        self.x_api_live = XApiLive(meter, self.x_api_posts, cache, context)

    async def close(self) -> None:
        """Lets what has been paid for finish, and be counted."""
        await self.grok_runs.close()
        await self.usage.flush()
        await self._retries.close()
