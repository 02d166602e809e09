"""The client against the Gmail simulator."""

import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from ingest.compose.writing import MAX_LETTER_BYTES
from ingest.gmail.client import Gmail
from ingest.gmail.oauth import AccessToken, GoogleIssuer, Grant, OAuthClient
from ingest.gmail.push import PushVerifier, pushed_address
from ingest.gmail.quota import Quota
from ingest.provider import Gone, GrantRevoked, OverBudget, Rejected, RetryLater
from mailpane.simulator import Simulator
from tests.clock import SimulatedClock

ADA = "ada@example.com"


def letter(subject, body="Grüße\r\n"):
    head = f"From: {ADA}\r\nTo: bob@example.org\r\nSubject: {subject}\r\n"
    return f"{head}Content-Type: text/plain; charset=utf-8\r\n\r\n{body}".encode()


@pytest.fixture
def google():
    with Simulator(SimulatedClock()) as simulator:
        yield simulator


@pytest.fixture
def mailbox(google):
    return google.add_mailbox(ADA, "Ada", aliases=["ada@work.example"])


@pytest.fixture
def oauth(google):
    return OAuthClient(GoogleIssuer(google.url), google.client_id, google.client_secret)


@pytest.fixture
def connect(google, oauth):
    def connect(address, units=1_000_000):
        token = AccessToken(oauth, Grant(google.grant(address)), lambda grant: None)
        return Gmail(google.url, lambda: token, Quota(units, google.clock))

    return connect


@pytest.fixture
def gmail(connect, mailbox):
    return connect(ADA)


def test_signing_in_gives_a_grant_that_works_until_it_is_revoked(google, mailbox, oauth):
    callback = f"{google.url}/callback"
    url, verifier = oauth.begin(callback, "state", ADA)
    redirect = requests.get(url, allow_redirects=False, timeout=20).headers["location"]
    grant = oauth.finish(parse_qs(urlsplit(redirect).query)["code"][0], callback, verifier)
    token = AccessToken(oauth, grant, lambda grant: None)
    gmail = Gmail(google.url, lambda: token, Quota(6000, google.clock))
    assert gmail.profile().address == ADA
    oauth.revoke(grant)
    with pytest.raises(GrantRevoked):
        gmail.profile()


def test_the_profile_aliases_and_labels_are_read(gmail, mailbox):
    mailbox.deliver(letter("one"))
    assert gmail.profile() == (ADA, mailbox.history_id, 1)
    assert [alias.address for alias in gmail.aliases()] == [ADA, "ada@work.example"]
    label = gmail.create_label("Später", hidden=True)
    assert (label.name, label.type) == ("Später", "user")
    assert label in gmail.labels()
    with pytest.raises(Rejected) as refused:
        gmail.create_label("Später")
    assert refused.value.status == 409


def test_a_listing_is_paged_and_includes_trash_unless_told_otherwise(gmail, mailbox):
    assert gmail.list_messages() == ([], None)
    kept = [mailbox.deliver(letter(number)) for number in range(2)]
    trashed = mailbox.deliver(letter("old"), ["TRASH"])
    first = gmail.list_messages(limit=2)
    last = gmail.list_messages(page_token=first.next_token, limit=2)
    assert {id for id, _ in first.messages + last.messages} == {*kept, trashed}
    assert last.next_token is None
    assert {id for id, _ in gmail.list_messages(include_spam_trash=False).messages} == {*kept}
    assert {id for id, _ in gmail.list_messages(["INBOX", "UNREAD"]).messages} == {*kept}
    long_query = " OR ".join(["subject:old"] + ["subject:" + "x" * 100] * 25)
    assert [id for id, _ in gmail.list_messages(query=long_query).messages] == [trashed]


def test_history_tells_each_change_in_order_until_it_expires(gmail, mailbox):
    start = mailbox.history_id
    id = mailbox.deliver(letter("one"))
    gmail.modify([id], ["STARRED"], [])
    gmail.modify([id], [], ["UNREAD"])
    mailbox.delete(id)
    page = gmail.history(start)
    assert [(change.kind, change.message_id) for change in page.changes] == [
        (kind, id) for kind in ("added", "labelled", "unlabelled", "deleted")
    ]
    assert [change.labels for change in page.changes[1:3]] == [{"STARRED"}, {"UNREAD"}]
    assert page.history_id == mailbox.history_id
    mailbox.expire_history()
    with pytest.raises(Gone):
        gmail.history(start)


def test_a_batch_is_one_round_trip_with_an_outcome_for_each_message(google, gmail, mailbox):
    ids = [mailbox.deliver(letter(number)) for number in range(25)]
    mailbox.delete(ids[0])
    google.faults.fail("messages.get", 429, message_id=ids[1])
    found = gmail.fetch(ids)
    assert google.round_trips == 1
    assert isinstance(found[ids[0]], Gone)
    assert found[ids[1]].rate_limited
    assert [found[id].raw for id in ids[2:]] == [letter(number) for number in range(2, 25)]


def test_labels_alone_are_fetched_cheaply(gmail, mailbox):
    id = mailbox.deliver(letter("one"), received_ms=1234)
    found = gmail.fetch_labels([id])[id]
    assert (found.labels, found.received_ms, found.raw) == ({"INBOX", "UNREAD"}, 1234, b"")
    assert gmail.quota.used() == 20


def test_eight_threads_get_their_own_answers(google, connect):
    mailboxes = [google.add_mailbox(f"user{number}@example.com") for number in range(2)]
    clients = [connect(mailbox.address) for mailbox in mailboxes]
    wanted = [
        (client, mailbox.deliver(raw), raw)
        for number in range(60)
        for client, mailbox in zip(clients, mailboxes, strict=True)
        for raw in [letter(f"{mailbox.address} {number}")]
    ]
    google.latency = 0.002
    with ThreadPoolExecutor(8) as pool:
        got = list(pool.map(lambda one: one[0].fetch([one[1]])[one[1]].raw, wanted))
    assert got == [raw for _, _, raw in wanted]


def test_our_limiter_stops_before_gmail_does(google, connect):
    mailbox = google.add_mailbox(ADA, units_per_minute=6000)
    ids = [mailbox.deliver(letter(number)) for number in range(25)]
    gmail = connect(ADA, units=6000)
    for _ in range(4):
        gmail.fetch(ids, urgent=True)
    with pytest.raises(OverBudget):
        gmail.profile(urgent=True)
    assert (google.round_trips, mailbox.throttled) == (4, 0)


def test_an_expired_token_is_renewed_and_a_revoked_grant_is_reported(google, gmail):
    gmail.profile()
    google.expire_access_tokens()
    assert gmail.profile().address == ADA
    google.revoke(ADA)
    with pytest.raises(GrantRevoked):
        gmail.profile()


def test_a_watch_starts_and_stops_and_its_pushes_pass_the_check(google, gmail, mailbox):
    assert gmail.watch(google.topic).expires_at == pytest.approx(mailbox.watch_expires, abs=1)
    headers, body = google.push_request(ADA, aud="https://mail.example/push")
    verifier = PushVerifier(
        GoogleIssuer(google.url), "https://mail.example/push", google.push_service_account
    )
    verifier.check({name.lower(): value for name, value in headers.items()}["authorization"])
    assert pushed_address(body) == ADA
    gmail.stop_watch()
    assert not mailbox.watching


def sent_mail(mailbox):
    return [id for id, (_, labels) in mailbox.state().items() if "SENT" in labels]


def test_a_draft_is_made_edited_listed_and_sent(gmail, mailbox):
    made = gmail.create_draft(letter("first"))
    edited = gmail.update_draft(made.draft_id, letter("second"))
    assert gmail.list_drafts() == ([edited], None)
    draft_id, message = made.draft_id, gmail.get_draft(made.draft_id)
    assert message.id == edited.message_id
    assert b"Subject: second" in message.raw
    assert gmail.get_draft(draft_id, raw=False).raw == b""
    assert [gmail.send_draft(draft_id).message_id] == sent_mail(mailbox)
    with pytest.raises(Gone):
        gmail.delete_draft(draft_id)


def test_a_send_whose_answer_is_lost_is_delivered_once(google, gmail, mailbox):
    draft = gmail.create_draft(letter("once"))
    google.faults.hang_up("drafts.send", after_effect=True)
    with pytest.raises(RetryLater) as lost:
        gmail.send_draft(draft.draft_id)
    assert lost.value.maybe_done
    assert mailbox.calls["drafts.send"] == len(sent_mail(mailbox)) == 1


def test_a_draft_of_the_largest_size_is_uploaded_whole_into_its_thread(gmail, mailbox):
    thread_id = mailbox.message(mailbox.deliver(b"Message-ID: <a@x>\r\n" + letter("big"))).thread_id
    head = b"In-Reply-To: <a@x>\r\nReferences: <a@x>\r\n" + letter("Re: big")
    line = random.Random(1).randbytes(450).hex().encode() + b"\r\n"
    raw = (head + line * (MAX_LETTER_BYTES // len(line) + 1))[:MAX_LETTER_BYTES]
    draft = gmail.create_draft(raw[:4_000_000], thread_id)
    assert draft.thread_id == thread_id
    assert gmail.update_draft(draft.draft_id, raw, thread_id).thread_id == thread_id
    whole = gmail.get_draft(draft.draft_id).raw.endswith(raw[len(head) :])
    assert whole
