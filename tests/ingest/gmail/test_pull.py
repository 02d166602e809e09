"""Google's streaming client against a Pub/Sub on loopback."""

import json
import threading
import time
from queue import SimpleQueue

import pytest
from google.cloud import pubsub_v1

from ingest.gmail import pull
from ingest.gmail.pull import Puller
from mailpane.simulator.pubsub import PubSub

PATIENCE = 20


def notification(address):
    return json.dumps({"emailAddress": address, "historyId": 7}).encode()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def pubsub(monkeypatch):
    with PubSub() as server:
        # With this set, the client is anonymous and looks for no credentials.
        monkeypatch.setenv("PUBSUB_EMULATOR_HOST", server.host)
        monkeypatch.setattr(pull, "FIRST_PAUSE_SECONDS", 0.01)
        yield server


@pytest.fixture
def start(pubsub):
    pullers = []

    def start(on_address, **options):
        pullers.append(Puller(PubSub.subscription, on_address, **options))
        pullers[-1].start()
        return pullers[-1]

    yield start
    for puller in pullers:
        puller.stop()


def test_every_notification_is_acknowledged_and_the_good_ones_are_passed_on(pubsub, start, caplog):
    heard = []

    def on_address(address):
        if address.startswith("broken"):
            raise OSError
        heard.append(address)

    puller = start(on_address)
    for data in (b"\xff", notification("broken@example.com"), notification("Ada@Example.com")):
        pubsub.publish(data)
    until(lambda: pubsub.acked == 3)
    assert heard == ["ada@example.com"]
    puller.stop()
    assert "pubsub-pull" not in [thread.name for thread in threading.enumerate()]
    assert "Pulling from" not in caplog.text


def test_the_pull_recovers_once_the_subscription_exists(pubsub, start, caplog):
    heard = SimpleQueue()
    pubsub.subscription = "projects/other/subscriptions/other"
    start(heard.put)
    until(lambda: "NotFound" in caplog.text)
    pubsub.subscription = PubSub.subscription
    pubsub.publish(notification("ada@example.com"))
    assert heard.get(timeout=PATIENCE) == "ada@example.com"


def test_a_client_that_is_slow_to_make_and_then_fails_does_not_hold_up_the_start(pubsub, start):
    heard, started, tries = SimpleQueue(), threading.Event(), []

    def make_client():
        tries.append(started.wait(PATIENCE))
        if len(tries) == 1:
            raise RuntimeError("no credentials")
        return pubsub_v1.SubscriberClient()

    start(heard.put, make_client=make_client)
    started.set()
    pubsub.publish(notification("ada@example.com"))
    assert heard.get(timeout=PATIENCE) == "ada@example.com"
    assert tries == [True, True]
