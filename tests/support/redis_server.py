"""A real Redis on loopback that a test can stop, freeze and start again."""

import contextlib
import shutil
import signal
import socket
import subprocess
import tempfile
import time

import redis

PROGRAM = shutil.which("redis-server") or shutil.which("valkey-server")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class RedisServer:
    """Use as a context manager. `options` are extra words for the command line."""

    def __init__(self, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, socket_timeout=5, retry=None)
        self._folder = tempfile.TemporaryDirectory(prefix="xgate-redis-")
        self.folder = self._folder.name
        self._options = options
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.client.close()
        self._folder.cleanup()

    def start(self):
        command = [PROGRAM, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(
            [*command, *self._options], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        for _ in range(1000):
            with contextlib.suppress(redis.ConnectionError):
                self.client.ping()
                return
            time.sleep(0.01)
        raise RuntimeError("Redis did not start")

    def stop(self):
        self.thaw()
        self.process.terminate()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


def docker_answers():
    if shutil.which("docker") is None:
        return False
    with contextlib.suppress(subprocess.TimeoutExpired):
        return subprocess.run(["docker", "info"], capture_output=True, timeout=5).returncode == 0
    return False


@contextlib.contextmanager
def best_redis():
    """The address of the best Redis to be had, or None for the embedded store."""
    if PROGRAM:
        with RedisServer() as server:
            yield server.url
    elif docker_answers():
        from testcontainers.redis import RedisContainer

        with RedisContainer("redis:7") as container:
            yield f"redis://127.0.0.1:{container.get_exposed_port(6379)}"
    else:
        yield None


def which_redis():
    if PROGRAM:
        return PROGRAM
    return "a testcontainers Redis" if docker_answers() else "the embedded store"
