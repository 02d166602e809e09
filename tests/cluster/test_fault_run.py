"""Three nodes and 50 users at work while nodes are killed and paused, and Redis is emptied."""

import os
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes
from threading import Event

import pytest
import redis
import requests

from tests.mailpane.commands.shell import until
from tests.pane import mail
from tests.programs import redis_url  # noqa: F401

ROUNDS = int(os.environ.get("MAILPANE_FAULT_ROUNDS", "1"))
SEED = int(os.environ.get("MAILPANE_FAULT_SEED", "1"))
USERS, CLIENTS = 50, 4
EFFECTS = {"star": ("STARRED", True), "unstar": ("STARRED", False), "read": ("UNREAD", False)}
EFFECTS |= {"unread": ("UNREAD", True), "archive": ("INBOX", False)}


class Person:
    """Does one thing at a time, and repeats a request until some node answers it."""

    def __init__(self, fleet, number):
        self.fleet, self.name = fleet, f"user{number}"
        self.rng = random.Random(f"{SEED} {number}")
        self.box = fleet.gmail.add_mailbox(f"{self.name}@example.com")
        self.wanted, self.sent, self.unsent, self.changes = {}, [], [], 0
        for _ in range(5):
            self.receive()

    def receive(self):
        id = self.box.deliver(mail(f"{self.name} {len(self.wanted)}", to=self.box.address))
        self.wanted[id] = {"INBOX", "UNREAD"}

    def ask(self, tool, **arguments):
        key = uuid.uuid4().hex

        def answer():
            server = random.choice(list(self.fleet.servers.values()))
            try:
                response = self.fleet.post(server, self.name, tool, key, seconds=2, **arguments)
            except requests.RequestException:
                return None
            return [response] * (response.status_code not in (409, 503))

        [response] = until(answer, seconds=240)
        assert response.status_code < 500, response.text
        return response

    def act(self):
        rows = self.ask("show_inbox", filter="all").json()["rows"]
        assert all(row["subject"].split()[0] == self.name for row in rows)
        luck = self.rng.random()
        if luck < 0.15:
            self.receive()
        elif luck < 0.3:
            self.send()
        elif rows:
            row, action = self.rng.choice(rows), self.rng.choice(sorted(EFFECTS))
            item = {name: row[name] for name in ("inboxId", "messageId")}
            if not self.ask("triage_messages", action=action, items=[item]).json()["skipped"]:
                label, is_on = EFFECTS[action]
                (set.add if is_on else set.discard)(self.wanted[row["messageId"]], label)
                self.changes += 1

    def send(self):
        subject = f"{self.name} sends {len(self.sent) + len(self.unsent)}"
        draft = self.ask("gmail_compose", to="bo@example.org", subject=subject, body="Hi").json()
        response = self.ask("gmail_send", draft_id=draft["draft_id"])
        # A send that a crash left in doubt is held, and says that nothing was sent.
        assert response.ok or "Nothing was sent" in response.text, response.text
        (self.sent if response.ok else self.unsent).append(subject)

    def indexed(self):
        labels, offset = {}, 0
        while offset is not None:
            page = self.ask("list_messages", offset=offset, limit=50).json()
            labels |= {row["messageId"]: set(row["labelIds"]) for row in page["rows"]}
            offset = page["nextOffset"]
        return labels


def shake(fleet, redis_url, rng):  # noqa: F811
    for fault in rng.sample(["kill", "pause", "flush"], 3):
        time.sleep(rng.uniform(1, 3))
        busy = fleet.sql("SELECT DISTINCT node_id FROM placements ORDER BY 1")
        server = fleet.servers[rng.choice(busy)[0]]

        def has_lost_its_users(name=server.name):
            return not fleet.sql("SELECT 1 FROM placements WHERE node_id = :name", name=name)

        if fault == "kill":
            server.kill()
            until(has_lost_its_users)
            fleet.start(server.name)
        elif fault == "pause":
            server.pause()
            until(has_lost_its_users)
            server.resume()
        else:
            with redis.Redis.from_url(redis_url) as client:
                client.flushall()


@pytest.mark.timeout(400 + 120 * ROUNDS)
def test_no_change_is_lost_nothing_is_sent_twice_and_no_mail_crosses(fleet, redis_url, tmp_path):  # noqa: F811
    fleet.settings |= {
        "REDIS_URL": redis_url,
        "SNAPSHOT_URL": tmp_path / "snapshots",
        "POLL_SECONDS": 5,
    }
    servers = fleet.start("a", "b", "c")
    people = [Person(fleet, number) for number in range(USERS)]
    for number, person in enumerate(people):
        fleet.link(servers[number % 3], person.name, person.box)
    for person in people:
        fleet.ready(servers[0], person.name)
    is_over = Event()

    def work(some):
        while not is_over.wait(0.05):
            some.append(some.pop(0))
            some[0].act()

    with ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(work, people[n::CLIENTS]) for n in range(CLIENTS)]
        try:
            rng = random.Random(SEED)
            for _ in range(ROUNDS):
                shake(fleet, redis_url, rng)
        finally:
            is_over.set()
        for client in clients:
            client.result()

    open_states = "('queued', 'started', 'written', 'unknown')"
    until(lambda: not fleet.sql(f"SELECT 1 FROM actions WHERE state IN {open_states}"), 180)
    for person in people:
        box = person.box
        assert {id: set(box.labels(id)) for id in person.wanted} == person.wanted
        assert [message_from_bytes(raw)["subject"] for raw in box.sent] == person.sent
        truth = {id: set(box.labels(id)) for id in box.messages}
        until(lambda person=person, truth=truth: person.indexed() == truth)
    changes, sends = sum(p.changes for p in people), sum(len(p.sent) for p in people)
    print(f"{changes} changes and {sends} sends through {3 * ROUNDS} faults")
    assert changes and sends
