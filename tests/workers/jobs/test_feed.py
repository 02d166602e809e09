import shutil
from collections import Counter

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import text

from index.clock import DAY
from index.state import feed
from index.state.database import connect, open_database, sqlite_url
from tests.pane import ME, Pane, mail
from workers.jobs.feed import BATCH_SIZE, NewMailFeed


class Recorder:
    """A consumer whose effect is a row in the state database for each message."""

    def __init__(self, name, since):
        self.name, self.since, self.fault = name, since, None

    def join(self, pane):
        self.engine = pane.node.stores.engine
        with self.engine.begin() as connection:
            connection.execute(text("CREATE TABLE IF NOT EXISTS effects (who TEXT, subject TEXT)"))
        pane.service(NewMailFeed).consumers.append(self)
        for mailbox in pane.node.mailboxes.all():
            pane.service(NewMailFeed).begin(mailbox)
        return self

    def wanted_since(self, mailbox):
        user_id = mailbox.inbox.user_id
        return self.since if user_id == "me" else None

    def consume(self, batch):
        if self.fault == "ignores the batch":
            return
        rows = [{"who": self.name, "subject": one.parsed.envelope.subject} for one in batch.mails]
        with self.engine.begin() as connection:
            connection.execute(text("INSERT INTO effects VALUES (:who, :subject)"), rows)
            batch.acknowledge(connection)
            if self.fault == "fails before its commit":
                raise OSError
        if self.fault == "fails after its commit":
            raise OSError

    @property
    def subjects(self):
        query = text("SELECT subject FROM effects WHERE who = :who ORDER BY subject")
        with self.engine.connect() as connection:
            return list(connection.scalars(query, {"who": self.name}))


@pytest.fixture
def consumers(pane, box):
    return [Recorder(name, pane.clock()).join(pane) for name in ("filing", "follow-ups")]


def deliver(pane, box, subject):
    pane.clock.advance(1)
    id = box.deliver(mail(subject))
    pane.settle()
    return id


def test_each_consumer_gets_the_mail_that_came_after_it_began(pane, box):
    deliver(pane, box, "Before both")
    first = Recorder("first", pane.clock()).join(pane)
    between = deliver(pane, box, "Between")
    second = Recorder("second", pane.clock()).join(pane)
    box.modify(between, add=["STARRED"])
    deliver(pane, box, "Later")
    assert (first.subjects, second.subjects) == (["Between", "Later"], ["Later"])


@pytest.mark.parametrize(
    "fault", ["fails before its commit", "fails after its commit", "ignores the batch"]
)
def test_a_failing_consumer_acts_once_in_the_end_and_holds_up_no_other(pane, box, consumers, fault):
    failing, sound = consumers
    failing.fault = fault
    deliver(pane, box, "One")
    deliver(pane, box, "Two")
    assert sound.subjects == ["One", "Two"]
    assert failing.subjects == (["One", "Two"] if "after" in fault else [])
    failing.fault = None
    pane.settle(30 * DAY)
    assert failing.subjects == sound.subjects == ["One", "Two"]


@pytest.mark.parametrize("mishap", ["restart", "expired history", "lost index", "lost files"])
def test_a_consumer_that_is_behind_and_one_that_is_not_each_act_once(pane, box, consumers, mishap):
    behind, _ = consumers
    behind.fault = "fails before its commit"
    box.modify(deliver(pane, box, "First"), add=["STARRED"])
    pane.close()
    box.deliver(mail("While stopped"))
    folder = pane.home / "inboxes" / box.inbox_id
    if mishap == "expired history":
        box.expire_history()
    elif mishap == "lost index":
        (folder / "index.duckdb").unlink()
    elif mishap == "lost files":
        shutil.rmtree(folder)
    pane._open()
    behind.fault = None
    for consumer in consumers:
        consumer.join(pane)
    for _ in range(3):
        pane.settle(5)
    assert [one.subjects for one in consumers] == [["First", "While stopped"]] * 2


def test_after_a_failover_the_successor_goes_on_from_the_cursors(google, postgres, tmp_path):
    url, box = postgres.new_database(), google.add_mailbox(ME)
    box.deliver(mail("Backfill"), received_ms=int((google.clock() - DAY) * 1000))
    a, b = (
        Pane(google, tmp_path / n, database_url=url, node_id=n, lease_seconds=600) for n in "ab"
    )
    try:
        a.link(box)
        consumers = [Recorder(name, a.clock()).join(a) for name in ("filing", "follow-ups")]
        consumers[0].fault = "fails before its commit"
        deliver(a, box, "On a")
        with b.node.stores.engine.begin() as connection:
            connection.execute(text("UPDATE nodes SET run = NULL"))
        consumers[0].fault = None
        a.service(NewMailFeed).advance(a.mailbox(box))
        assert consumers[0].subjects == []  # Node a has lost its lease, so it cannot commit.

        b.node.cluster.lease.takes_users = True
        b.call("list_inboxes")
        for consumer in consumers:
            consumer.join(b)
        deliver(b, box, "On b")
        b.settle(5)
        assert [one.subjects for one in consumers] == [["On a", "On b"]] * 2
    finally:
        a.close()
        b.close()


def test_a_burst_comes_in_batches_and_another_users_mail_not_at_all(pane, google, box, consumers):
    other = google.add_mailbox("bo@example.com")
    pane.link(other, "bo")
    other.deliver(mail("Not mine"))
    subjects = [f"Burst {number}" for number in range(BATCH_SIZE + 1)]
    for subject in subjects:
        box.deliver(mail(subject))
    for _ in range(2):
        pane.settle()
    assert [Counter(one.subjects) for one in consumers] == [Counter(subjects)] * 2


def test_the_places_that_webhooks_had_before_the_feed_carry_over(tmp_path):
    url, config = sqlite_url(tmp_path / "state.db"), Config()
    config.set_main_option("script_location", "index.state:migrations")
    old = connect(url)
    with old.begin() as connection:
        connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
        config.attributes["connection"] = connection
        command.upgrade(config, "0008")
        connection.execute(text("INSERT INTO webhook_marks VALUES ('in', 5.5, '1234')"))
        connection.execute(text("INSERT INTO webhook_seen VALUES ('in', 'announced', 7)"))
        command.upgrade(config, "head")
    old.dispose()

    engine = open_database(url)
    record = feed.FeedRecord(engine, "in", "webhooks")
    assert record.cursor() == (5.5, "1234")
    assert record.seen_among(["announced", "other"]) == {"announced"}
    engine.dispose()
