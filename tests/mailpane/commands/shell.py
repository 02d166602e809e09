"""Runs the real command in other processes."""

import json
import os
import re
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import requests

ROOT = Path(__file__).parents[3]


class Shell:
    def __init__(self, folder, program=(sys.executable, "-m", "mailpane")):
        self.folder, self.program = folder, list(program)
        self.home = folder / "home"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("MAILPANE_")}
        self.env |= {"MAILPANE_HOME": str(self.home), "PYTHONPATH": str(ROOT)}
        self._started = []

    def start(self, *arguments):
        log = self.folder / f"{len(self._started)}.log"
        with log.open("w") as stderr:
            process = subprocess.Popen(
                [*self.program, *map(str, arguments)],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
        process.log = log
        self._started.append(process)
        return process

    def run(self, *arguments):
        return finish(self.start(*arguments))

    def fail(self, *arguments):
        """The one line that a failing command prints."""
        process = self.start(*arguments)
        assert (process.communicate()[0], process.returncode) == ("", 1)
        [line] = process.log.read_text().splitlines()
        return line

    def call(self, tool, arguments=None, *flags):
        return json.loads(self.run("call", tool, json.dumps(arguments or {}), *flags))

    def serve(self):
        process = self.start("serve", "--port", 0)

        def url():
            assert process.poll() is None, process.log.read_text()
            return re.search(r"http://[\d.:]+", process.log.read_text())

        process.url = until(url)[0]
        return process

    def owner(self):
        try:
            return json.loads((self.home / "owner.json").read_text())
        except FileNotFoundError:
            return {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.terminate()
        for process in self._started:
            with process:
                try:
                    process.wait(30)
                finally:
                    process.kill()


def finish(process):
    out = process.communicate()[0]
    assert process.returncode == 0, process.log.read_text()
    return out


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return value


def fetch(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, timeout=60, **options)


def write_mbox(path, *subjects):
    path.write_text(
        "".join(
            "From ada@example.org Thu Jan  1 00:00:00 2026\n"
            f"From: Ada Byron <ada@example.org>\nTo: me@example.com\nSubject: {subject}\n"
            f"Date: {formatdate(time.time() - 3600)}\nMessage-ID: <{number}@example.org>\n\n"
            "Can you look at this?\n\n"
            for number, subject in enumerate(subjects)
        )
    )
    return path


def read_demo(process):
    """What the demo prints up to the end of its table, and a way to call its tools."""
    text = ""
    while not re.search(r"^needs \d", text, re.M):
        line = process.stdout.readline()
        assert line, process.log.read_text()
        text += line
    url, key = (re.search(f"^{name}: (.+)", text, re.M)[1] for name in ("URL", "Key"))

    def call(tool, **arguments):
        response = fetch("POST", f"{url}/api/v1/services/{tool}", json=arguments, headers=headers)
        assert response.ok, response.text
        return response.json()

    headers = {"X-API-KEY": key}
    return text, call
