"""Streaming pull from Google's own Pub/Sub emulator."""

import json
import shutil
import subprocess
from base64 import b64encode
from pathlib import Path
from queue import SimpleQueue

import pytest

from ingest.gmail.pull import Puller
from mailpane.simulator.ports import free_port
from tests.mailpane.commands.shell import fetch, until
from tests.pane import mail

TOPIC, SUBSCRIPTION = "projects/test/topics/gmail", "projects/test/subscriptions/mailpane"


class Emulator:
    """Started again, it comes back empty on the same port."""

    def __init__(self, folder):
        # Debian's package links `gcloud` into the path, from the SDK's own folder.
        sdk = Path(shutil.which("gcloud") or folder / "bin" / "gcloud").resolve().parents[1]
        self._jar = next(sdk.glob("platform/pubsub-emulator/lib/*-all.jar"), None)
        if not self._jar or not shutil.which("java"):
            # Not worded as a missing program: no common package source has it.
            pytest.skip("Google's Pub/Sub emulator is not here: google-cloud-cli-pubsub-emulator")
        self._port, self._log = free_port(), folder / "emulator.log"
        self.host = f"127.0.0.1:{self._port}"

    def start(self):
        command = ["java", "-jar", self._jar, "--host=127.0.0.1", f"--port={self._port}"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        until(lambda: "Server started" in self._log.read_text() or self._process.poll())
        self._ask("PUT", TOPIC, {})
        self._ask("PUT", SUBSCRIPTION, {"topic": TOPIC})

    def stop(self):
        self._process.kill()
        self._process.wait()

    def notify(self, address):
        data = json.dumps({"emailAddress": address, "historyId": 7}).encode()
        self._ask("POST", f"{TOPIC}:publish", {"messages": [{"data": b64encode(data).decode()}]})

    def _ask(self, method, path, body):
        fetch(method, f"http://{self.host}/v1/{path}", json=body).raise_for_status()


@pytest.fixture
def emulator(tmp_path, monkeypatch):
    emulator = Emulator(tmp_path)
    # With this set, Google's client is anonymous and looks for no credentials.
    monkeypatch.setenv("PUBSUB_EMULATOR_HOST", emulator.host)
    try:
        emulator.start()
        yield emulator
    finally:
        emulator.stop()


def test_the_pull_gets_what_waited_and_goes_on_after_an_outage(emulator):
    heard = SimpleQueue()
    emulator.notify("Ada@Example.com")
    puller = Puller(SUBSCRIPTION, heard.put)
    puller.start()
    try:
        assert heard.get(timeout=60) == "ada@example.com"
        emulator.stop()
        emulator.start()
        emulator.notify("bo@example.com")
        assert heard.get(timeout=120) == "bo@example.com"
    finally:
        puller.stop()


def test_a_notification_that_one_node_pulls_reaches_the_owner_on_another(emulator, fleet, account):
    fleet.settings["POLL_SECONDS"] = 3600
    [owner] = fleet.start("owner")
    box = account(owner, "ada")
    fleet.settings["PUBSUB_SUBSCRIPTION"] = SUBSCRIPTION
    [puller] = fleet.start("puller")

    box.deliver(mail("Pulled"))
    assert "Pulled" not in fleet.subjects(puller, "ada")
    emulator.notify(box.address)
    until(lambda: "Pulled" in fleet.subjects(puller, "ada"), seconds=60)
    assert fleet.owner("ada") is owner
