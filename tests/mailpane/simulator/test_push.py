import base64
import json

import jwt
import pytest

from index.clock import DAY
from mailpane.simulator import signing
from mailpane.simulator.wire import Listener, Response


def claims(authorization, audience):
    [key] = jwt.PyJWKSet.from_dict(signing.public_keys()).keys
    return jwt.decode(authorization.removeprefix("Bearer "), key, ["RS256"], audience=audience)


@pytest.fixture
def notified(simulator, gmail):
    ids = []
    simulator.on_notify.append(lambda address, history_id: ids.append(history_id))
    gmail("watch", body={"topicName": simulator.topic})
    return ids


def test_a_push_is_signed_and_repeated_until_acknowledged(simulator, notified, mailbox, letter):
    pushes = []

    def receive(request):
        pushes.append(request)
        return Response(500 if len(pushes) == 1 else 204)

    endpoint = Listener(0, receive)
    endpoint.start()
    simulator.push_to(f"http://127.0.0.1:{endpoint.port}/hook", "mailpane")
    mailbox.deliver(letter())
    acknowledged = simulator.flush_pushes()
    endpoint.close()

    assert acknowledged
    first, second = pushes
    assert (first.path, first.body) == ("/hook", second.body)
    signed = claims(second.headers["authorization"], "mailpane")
    assert (signed["iss"], signed["email"]) == (simulator.url, simulator.push_service_account)
    data = json.loads(base64.b64decode(json.loads(second.body)["message"]["data"]))
    assert (data["emailAddress"], int(data["historyId"])) == (mailbox.address, mailbox.history_id)


def test_claims_of_a_push_can_be_changed_or_dropped(simulator, mailbox):
    headers, _ = simulator.push_request(mailbox.address, aud="x", email="a@b", email_verified=None)

    signed = claims(headers["Authorization"], "x")

    assert signed["email"] == "a@b"
    assert "email_verified" not in signed


def test_one_call_makes_one_notification(gmail, notified, mailbox, letter):
    ids = [mailbox.deliver(letter()) for _ in range(3)]
    notified.clear()

    gmail("messages.batchModify", body={"ids": ids, "addLabelIds": ["TRASH"]})
    gmail("messages.batchModify", body={"ids": ids, "addLabelIds": ["TRASH"]})

    assert notified == [mailbox.history_id]


def test_a_watch_lapses_after_a_week(notified, mailbox, letter, clock):
    assert mailbox.watching
    clock.advance(7 * DAY)

    mailbox.deliver(letter())

    assert not mailbox.watching
    assert notified == []


def test_a_second_topic_needs_a_stop_first(simulator, gmail, refusal, notified, mailbox):
    other = {"topicName": f"{simulator.topic}-2"}

    assert "Only one" in refusal("watch", body=other)[2]
    gmail("stop")
    assert not mailbox.watching
    assert refusal("watch", body={"topicName": "projects/other/topics/t"})[0] == 400
    assert gmail("watch", body=other)["historyId"] == str(mailbox.history_id)


def test_notifications_can_be_dropped_doubled_and_reordered(simulator, notified, mailbox, letter):
    simulator.faults.pushes(drop=0.3, double=0.3, reorder=0.3, seed=1)

    for _ in range(40):
        mailbox.deliver(letter())
    simulator.flush_pushes()

    assert 0 < len(set(notified)) < 40
    assert len(notified) > len(set(notified))
    assert notified != sorted(notified)
