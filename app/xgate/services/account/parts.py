"""The account's services, put together."""

from xgate.services.account.approvals import Approvals
from xgate.services.account.feeds import Feeds
from xgate.services.account.login import Login
from xgate.services.account.visits import Visits
from xgate.services.account.writes import Writes
from xgate.services.directory import Directory
from xgate.store.admission import Admission
from xgate.store.redis import Store
from xgate.telemetry.context import Context


class Accounts:
    def __init__(
        self, directory: Directory, admission: Admission, store: Store, context: Context
    ) -> None:
        self.visits = Visits(store, context)
        self.feeds = Feeds(self.visits)
        self.writes = Writes(self.visits, store, context)
        self.approvals = Approvals(directory, admission, store, context)
        self.login = Login(self.visits, directory, context)

    async def close(self) -> None:
        await self.writes.finish()
        await self.visits.close()
