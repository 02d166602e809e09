"""From a change in Gmail to the index: by push, by pull and by polling."""

import pytest

from api.app import create_app
from mailpane.simulator.pubsub import PubSub
from tests.api.transports.toy import serving
from tests.ingest.gmail.sync.mailboxes import run_for
from tests.pane import ME, mail, wait_until
from tests.programs import redis_url  # noqa: F401

PUSH_PATH = "/api/v1/google/webhook/gmail"
AUDIENCE = "https://mail.example.com/push"


@pytest.fixture
def watched(google, pane, box):
    pane.restart(
        pubsub_topic=google.topic,
        push_audience=AUDIENCE,
        push_service_account=google.push_service_account,
    )
    pane.settle()
    assert box.watching
    return box


@pytest.fixture(params=["memory", "redis"])
def broker_url(request):
    return request.getfixturevalue("redis_url") if request.param == "redis" else None


def push(google, pane, address=ME, **claims):
    headers, body = google.push_request(address, **{"aud": AUDIENCE} | claims)
    status = pane.http.post(PUSH_PATH, content=body, headers=headers).status_code
    pane.node.scheduler.catch_up("me", 120)
    return status


def test_a_push_shows_new_mail_after_two_round_trips(google, pane, watched):
    for count, total in ((1, 1), (10, 11)):
        for _ in range(count):
            watched.deliver(mail("News"))
        before = google.round_trips
        assert push(google, pane) == 204
        assert pane.subjects() == ["News"] * total
        assert google.round_trips - before == 2


def test_a_push_with_a_bad_token_is_refused_and_starts_no_sync(google, pane, watched):
    watched.deliver(mail())
    before = google.round_trips
    for claims, status in (
        ({"aud": "https://other.example"}, 403),
        ({"email": "stranger@other.example"}, 403),
        ({"email_verified": False}, 403),
        ({"iss": "https://other.example"}, 401),
        ({"exp": 1}, 401),
    ):
        assert push(google, pane, **claims) == status, claims
    assert google.round_trips == before


def test_a_push_that_is_unsigned_or_wrongly_signed_is_refused(google, pane, watched):
    headers, body = google.push_request(ME, aud=AUDIENCE)
    forged = {"Authorization": headers["Authorization"][:-8] + "AAAAAAAA"}
    for sent in ({}, forged):
        assert pane.http.post(PUSH_PATH, content=body, headers=sent).status_code == 401


def test_push_is_refused_until_it_is_set_up(google, pane, box):
    assert push(google, pane) == 403


def test_a_push_for_nobody_or_with_no_sense_is_acknowledged(google, pane, watched):
    before = google.round_trips
    assert push(google, pane, "nobody@example.com") == 204
    headers, _ = google.push_request(ME, aud=AUDIENCE)
    assert pane.http.post(PUSH_PATH, content=b"{", headers=headers).status_code == 204
    assert google.round_trips == before


def start(pane, **options):
    """The clock stands still, so once the node is idle no poll can stand in for a push."""
    pane.restart(**options)
    pane.node.scheduler.catch_up("me", 120)
    pane.node.start()


def test_a_started_node_takes_pushes_over_http(google, pane, watched, broker_url):
    start(pane, redis_url=broker_url)
    with serving(create_app(pane.node)) as url:
        google.push_to(url + PUSH_PATH, AUDIENCE)
        id = watched.deliver(mail("Pushed"))
        wait_until(lambda: pane.subjects() == ["Pushed"])
        watched.modify(id, remove=["INBOX"])
        wait_until(lambda: pane.subjects() == [])
        assert google.flush_pushes()


def test_a_started_node_pulls_notifications(google, pane, watched, broker_url, monkeypatch):
    with PubSub() as pubsub:
        # With this set, the client is anonymous and looks for no credentials.
        monkeypatch.setenv("PUBSUB_EMULATOR_HOST", pubsub.host)
        google.publish_to(pubsub)
        start(pane, redis_url=broker_url, pubsub_subscription=pubsub.subscription)
        try:
            watched.deliver(mail("Pulled"))
            wait_until(lambda: pane.subjects() == ["Pulled"])
            wait_until(lambda: pubsub.acked == 1)
        finally:
            pane.restart(pubsub_subscription=None)


@pytest.mark.parametrize(
    ("watch", "chosen", "seconds"), [(False, None, 30), (True, None, 300), (True, 10, 10)]
)
def test_polling_finds_mail_that_no_push_announced(google, pane, box, watch, chosen, seconds):
    pane.restart(pubsub_topic=google.topic if watch else None, poll_seconds=chosen)
    pane.settle()
    box.deliver(mail("Unannounced"))
    run_for(pane, seconds - 1, step=seconds - 1)
    assert pane.subjects() == []
    run_for(pane, 1)
    assert pane.subjects() == ["Unannounced"]
