"""The shipped Caddyfile in a real Caddy, with a stand-in for Docker's DNS."""

import contextlib
import os
import socket
import socketserver
import struct
import threading

from tests.deploy.programs import running, shipped, until
from tests.support.redis_server import free_port


@contextlib.contextmanager
def dns(addresses):
    """Yields the port of a server that answers every question with the list `addresses()`."""

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            packet, sock = self.request
            question = packet[12 : packet.index(b"\0", 12) + 5]
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4)  # the name asked for, A, IN
            answers = [record + socket.inet_aton(address) for address in addresses()]
            header = packet[:2] + struct.pack("!5H", 0x8580, 1, len(answers), 0, 0)
            sock.sendto(header + question + b"".join(answers), self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextlib.contextmanager
def proxy(folder, addresses, replica_port, site="", **variables):
    """Yields the port of a proxy for the replicas at `addresses()`. A `site` name means TLS."""
    port = free_port()
    folder.mkdir(exist_ok=True)
    with dns(addresses) as dns_port:
        changes = {
            "admin off": "admin off\ndefault_bind 127.0.0.1\nauto_https disable_redirects",
            "name xgate": f"name xgate.test.\nresolvers 127.0.0.1:{dns_port}",
            "port 8080": f"port {replica_port}",
        }
        (folder / "Caddyfile").write_text(shipped("caddy/Caddyfile", changes))
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "SITE": f"{site}:{port}"}
        with running("caddy", "run", log=folder / "log", cwd=folder, env=env | variables):
            until(lambda: socket.create_connection(("127.0.0.1", port)).close() is None, "Caddy")
            yield port
