"""System programs that tests run. Import a fixture into the test module that needs it."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest

from mailpane.simulator.ports import free_port


def require_program(name):
    return shutil.which(name) or pytest.skip(f"missing program: {name}")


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


class PostgresServer:
    """A private PostgreSQL. Stopped and started again, it has its data and its port."""

    def __init__(self):
        # Debian keeps the server's programs off the path.
        folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        initdb = shutil.which("initdb", path=os.pathsep.join(folders))
        self._programs = Path(initdb or pytest.skip("missing program: postgresql")).resolve().parent
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._folder = Path(tempfile.mkdtemp())
        self.port = free_port()
        self._url = f"postgresql://mailpane@127.0.0.1:{self.port}"
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=mailpane", "--encoding=UTF8")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._folder} -F -N 200"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self._folder / "log")
        return self

    def stop(self):
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def new_database(self, like="template1"):
        name = f"db_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return f"{self._url}/{name}"

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)
