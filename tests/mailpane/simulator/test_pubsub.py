import json
import time
from queue import Queue

import pytest
from google.api_core.exceptions import NotFound
from google.auth.credentials import AnonymousCredentials
from google.cloud.pubsub_v1 import SubscriberClient

from mailpane.simulator.pubsub import PubSub


@pytest.fixture
def pubsub():
    with PubSub() as pubsub:
        yield pubsub


@pytest.fixture
def subscriber(pubsub, monkeypatch):
    monkeypatch.setenv("PUBSUB_EMULATOR_HOST", pubsub.host)
    with SubscriberClient(credentials=AnonymousCredentials()) as subscriber:
        yield subscriber


def test_googles_client_pulls_a_change_until_it_acknowledges(
    simulator, gmail, mailbox, letter, pubsub, subscriber
):
    simulator.publish_to(pubsub)
    gmail("watch", body={"topicName": simulator.topic})
    received = Queue()
    pulling = subscriber.subscribe(pubsub.subscription, received.put)
    try:
        mailbox.deliver(letter())
        first = received.get(timeout=10)
        first.nack()
        second = received.get(timeout=10)
        second.ack()
        deadline = time.monotonic() + 10
        while not pubsub.acked and time.monotonic() < deadline:
            time.sleep(0.01)
    finally:
        pulling.cancel()
        pulling.result(timeout=10)

    assert second.message_id == first.message_id
    assert int(json.loads(second.data)["historyId"]) == mailbox.history_id
    assert pubsub.acked == 1


def test_an_unknown_subscription_ends_the_pull(subscriber):
    pulling = subscriber.subscribe("projects/p/subscriptions/none", print)

    with pytest.raises(NotFound):
        pulling.result(timeout=10)
