"""System programs that tests run. Import a fixture into the test module that needs it."""

import shutil
import socket
import subprocess
import tempfile
import time

import pytest


def require_program(name):
    return shutil.which(name) or pytest.skip(f"missing program: {name}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    """A private Redis that keeps nothing. Started again, it comes back empty on the same port."""

    def __init__(self):
        self._program = require_program("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.process = None

    def start(self):
        self._folder = tempfile.TemporaryDirectory()
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            [self._program, *options], cwd=self._folder.name, stdout=subprocess.DEVNULL
        )
        deadline = time.monotonic() + 20
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
            except OSError:
                time.sleep(0.01)
            else:
                return self
        self.stop()
        raise RuntimeError(f"redis-server did not start on port {self.port}")

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None
            self._folder.cleanup()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


@pytest.fixture
def redis_url():
    with RedisServer() as server:
        yield server.url
