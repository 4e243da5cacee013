"""How much a stranger may do: for each address, and over all, which bounds what Redis holds."""

import ipaddress
import re

from starlette.requests import Request

from xgate.config.rates import Bucket
from xgate.store.sign_in import Limit

# One address refills more slowly than the whole, so it cannot lock the others out.
REGISTRATIONS = Limit("registrations", each=Bucket(60, 6 / 60), overall=Bucket(200, 20 / 60))
REQUESTS = Limit("sign-in requests", each=Bucket(120, 1), overall=Bucket(600, 5))
FAILURES = Limit("failed sign-ins", each=Bucket(20, 10 / 60), overall=Bucket(100, 2))

# Some proxies add the caller's port, as in 192.0.2.1:5000 and [2001:db8::1]:5000.
WITH_PORT = re.compile(r"^(\[.*\]|[^:]*):\d+$")


def address_of(request: Request) -> str:
    """The peer or, when that is a proxy on a private network, the peer that it reports."""
    peer = request.client.host if request.client else ""
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2].strip()
    try:
        address = ipaddress.ip_address(peer)
        if forwarded and not address.is_global:
            address = ipaddress.ip_address(WITH_PORT.sub(r"\1", forwarded).strip("[]"))
    except ValueError:
        return peer
    if isinstance(address, ipaddress.IPv6Address):  # one subscriber has a whole /64
        return str(address.ipv4_mapped or address.packed[:8].hex())
    return str(address)
