"""Everything that searches X or reads around a post, built on one choice of live sources."""

from collections.abc import Sequence

from xgate.config.tenants import Caller
from xgate.services.links import Links
from xgate.services.posts import Posts
from xgate.services.probes import Probes
from xgate.services.research.finder import Finder
from xgate.services.research.fxtwitter_live import FxTwitterLive
from xgate.services.research.live import LiveSource
from xgate.services.research.pictures import Pictures
from xgate.services.research.profiles import Profiles
from xgate.services.research.searches import Searches
from xgate.services.research.threads import Threads
from xgate.services.research.watches import Watches
from xgate.store.allowances import Allowances
from xgate.store.redis import Store
from xgate.telemetry.context import Context
from xgate.upstream.http import Http


class Research:
    def __init__(
        self,
        state: Store,
        cache: Store,
        http: Http,
        allowances: Allowances,
        posts: Posts,
        links: Links,
        x_api: LiveSource,
        context: Context,
    ) -> None:
        fxtwitter = FxTwitterLive(http, allowances)

        def live_sources(caller: Caller) -> Sequence[LiveSource]:
            keyless: list[LiveSource] = [fxtwitter] if caller.setup.keyless else []
            return [*keyless, x_api] if caller.setup.x_api else keyless

        finder = Finder(live_sources, http, posts, context)
        self.searches = Searches(finder, cache, context)
        self.profiles = Profiles(live_sources, http, cache, context)
        self.threads = Threads(live_sources, posts, links, cache, context)
        self.pictures = Pictures(posts, http, context)
        self.probes = Probes(http, allowances, context)
        self.watches = Watches(finder, http, state, context)
