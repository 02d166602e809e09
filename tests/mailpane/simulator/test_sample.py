import email
import email.policy
import re
from collections import Counter
from email.utils import getaddresses
from random import Random

import pytest

from index.errors import Invalid
from mailpane.simulator.sample import SAMPLE_LABELS, new_arrival, sample_mailbox

OWNER = "alex.rivera@example.com"
NOW = 1_790_000_000


def parse(mail):
    return email.message_from_bytes(mail.raw(), policy=email.policy.default)


@pytest.fixture(scope="module")
def mailbox():
    return [(mail, parse(mail)) for mail in sample_mailbox(OWNER, 400, now=NOW)]


@pytest.mark.parametrize(
    ("count", "inbox", "unread"),
    [(0, 0, 0), (1, 1, 1), (50, 50, 50), (51, 0, 0), (400, 120, 0), (5000, 300, 60)],
)
def test_counts_are_exact(count, inbox, unread):
    mails = list(sample_mailbox(OWNER, count, now=NOW, inbox=inbox, unread=unread, days=30))
    assert len({mail.id for mail in mails}) == len(mails) == count
    in_inbox = [mail for mail in mails if "INBOX" in mail.labels]
    assert len(in_inbox) == inbox
    assert sum("UNREAD" in mail.labels for mail in in_inbox) == unread
    assert not any(mail.labels & {"SPAM", "TRASH"} for mail in in_inbox)
    assert all(NOW - 30 * 86400 <= mail.received_ms / 1000 <= NOW for mail in mails)


def test_impossible_counts_are_refused():
    with pytest.raises(Invalid, match="unread <= inbox"):
        sample_mailbox(OWNER, 10, now=NOW, inbox=3, unread=4)


def test_a_seed_always_gives_the_same_mail():
    def made(seed):
        return [(m.id, m.labels, m.raw()) for m in sample_mailbox(OWNER, 60, now=NOW, seed=seed)]

    assert made(1) == made(1) != made(2)


def test_every_message_is_well_formed_and_on_example_domains(mailbox):
    for mail, message in mailbox:
        assert re.fullmatch("[0-9a-f]{32}", mail.id + mail.thread_id)
        assert not any(part.defects for part in message.walk())
        assert message["Date"].datetime.timestamp() == mail.received_ms // 1000
        assert 0.7 < mail.size / len(mail.raw()) < 1.4
        assert ("SENT" in mail.labels) == (OWNER in message["From"])
        for _, address in getaddresses([message["From"], message["To"]]):
            assert re.search(r"[@.]example(\.com|\.net|\.org)?$", address)


def test_a_reply_follows_and_quotes_its_parent(mailbox):
    by_id = {message["Message-ID"]: (mail, message) for mail, message in mailbox}
    replies = [pair for pair in mailbox if pair[1]["Subject"].startswith("Re: ")]
    assert len(replies) > 80
    for mail, message in replies:
        parent, quoted = by_id[message["In-Reply-To"]]
        assert parent.thread_id == mail.thread_id
        assert parent.received_ms < mail.received_ms
        opening = quoted.get_body(("plain",)).get_content().splitlines()[0]
        assert f"> {opening}" in message.get_body(("plain",)).get_content()


def test_it_holds_every_kind_of_part_and_label(mailbox):
    types = {part.get_content_type() for _, message in mailbox for part in message.walk()}
    assert types >= {"application/pdf", "image/png", "text/csv", "text/calendar", "text/html"}
    assert "message/delivery-status" in types
    labels = {label for mail, _ in mailbox for label in mail.labels}
    assert labels >= {"SPAM", "TRASH", "STARRED", "CATEGORY_SOCIAL", "CATEGORY_FORUMS"}
    assert {name for name in labels if name.startswith("Label_")} == {x.id for x in SAMPLE_LABELS}


def test_the_newest_fifty_do_not_repeat_a_story(mailbox):
    threads = {mail.thread for mail, _ in mailbox[-50:]}
    assert max(Counter(thread.story for thread in threads).values()) == 1


def test_an_arrival_is_unread_mail_from_someone_else():
    rng = Random(0)
    for _ in range(50):
        mail = new_arrival(OWNER, rng, NOW)
        assert mail.labels >= {"INBOX", "UNREAD"}
        assert mail.received_ms == NOW * 1000
        assert OWNER not in parse(mail)["From"]
