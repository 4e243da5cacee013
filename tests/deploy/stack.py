"""What compose.yaml starts, as processes on loopback: two Redises, two replicas and the proxy."""

import asyncio
import contextlib
import itertools
import socket
from pathlib import Path

from tests.deploy.programs import shipped
from tests.deploy.proxy import proxy
from tests.support.client import Client
from tests.support.redis_server import RedisServer, free_port
from xgate.config.settings import SOURCES

LOOPBACK = [f"127.0.0.{number}" for number in range(1, 10)]


def shipped_redis(role):
    """A Redis with deploy/redis/ROLE.conf. Replicas use its socket, and tests its port."""
    server = RedisServer("--include", "redis.conf")
    changes = {"port 0\n": "", "/run/redis": server.folder, "/data": server.folder}
    Path(server.folder, "redis.conf").write_text(shipped(f"redis/{role}.conf", changes))
    server.socket_url = f"unix://{server.folder}/{role}.sock"
    return server


def has_many_loopback_addresses():
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.2", 0)):
        return True
    return False


class Stack:
    """Like containers, the replicas share port numbers and each has its own address."""

    def __init__(self, world):
        self.world = world
        self.replicas = {}  # by address; the proxy finds these in DNS
        self.port, self.metrics_port = free_port(), free_port()
        self._addresses = (f"127.0.0.{number}" for number in itertools.count(2))

    def client(self, key):
        return Client(self.world.session, self.url, key)

    async def add_replica(self):
        host = next(self._addresses)
        replica = await self.world.spawn(self.port, host=host, metrics_port=self.metrics_port)
        self.replicas[host] = replica
        return replica

    async def replace_replicas(self):
        """Does as deploy/compose/upgrade.sh does. Gives the old replicas' exit codes."""
        old = list(self.replicas)
        await asyncio.gather(*(self.add_replica() for _ in old))
        return await asyncio.gather(*map(self._retire, old))

    async def metric(self, name, **labels):
        """Its sum over the replicas."""
        return sum([await replica.metric(name, **labels) for replica in self.replicas.values()])

    async def _retire(self, host):
        code = await self.replicas[host].stop()
        del self.replicas[host]  # as in Docker, DNS lists it until it has exited
        return code


@contextlib.asynccontextmanager
async def running_stack(world, **settings):
    """`world` must have its keys by now."""
    stack = Stack(world)
    with shipped_redis("state") as stack.state, shipped_redis("cache") as stack.cache:
        world.settings |= {
            "redis_url": stack.state.socket_url,
            "cache_redis_url": stack.cache.socket_url,
            "allowed_hosts": "*",
            # The stand-ins can take more than the real sources allow.
            **{f"{source}_rate": "60000/minute" for source in SOURCES},
            **settings,
        }
        await world.environment()  # starts the stand-ins once, before two replicas ask for them
        await asyncio.gather(stack.add_replica(), stack.add_replica())
        with proxy(world.folder / "proxy", lambda: list(stack.replicas), stack.port) as port:
            stack.url = f"http://127.0.0.1:{port}"
            yield stack
