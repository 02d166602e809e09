"""Whatever happens to a mailbox, and to the node, the index ends up equal to it."""

import signal
import subprocess
import sys
import threading
from pathlib import Path
from random import Random

import msgspec
import pytest

from index.triage.filters import FILTERS
from ingest.gmail.sync.state import drafts_of, state_of
from tests.ingest.gmail.sync.mailboxes import UNREAD, refetched, run_for, state, stock
from tests.pane import ME, Pane, mail, options_for
from workers.jobs.pushes import Pushes

PEOPLE = ["ana@example.org", "bo@example.net", "no-reply@shop.example"]
SERVE = """
import sys, threading, msgspec
from pathlib import Path
from workers.node import Node
from workers.options import NodeOptions

options = msgspec.json.decode(sys.argv[1], type=NodeOptions, dec_hook=lambda _, text: Path(text))
Node(options, lambda: float(sys.argv[2])).start()
threading.Event().wait(120)
"""


def change_something(box, rng):
    ids = sorted(box.messages.keys() - set(box.drafts.values()))
    labels = [id for id in box.label_names if id.startswith("Label_")]
    some = ["INBOX", "INBOX", "UNREAD", "UNREAD", "STARRED", "TRASH", "SPAM", *labels]
    thread = box.message(rng.choice(ids)).thread_id if ids and rng.random() < 0.5 else None
    subject, luck = f"Subject {rng.random()}", rng.random()
    if luck < 0.22 or not ids:
        box.deliver(mail(subject, "Can you?", sender=rng.choice(PEOPLE)), UNREAD, thread)
    elif luck < 0.3:
        box.send(mail(subject, sender=ME, to=rng.choice(PEOPLE)), thread)
    elif luck < 0.55:
        box.modify(rng.choice(ids), add=[rng.choice(some)])
    elif luck < 0.72:
        box.modify(rng.choice(ids), remove=[rng.choice(some)])
    elif luck < 0.8:
        box.delete(rng.choice(ids))
    elif luck < 0.88:
        draft = rng.choice([None, *box.drafts])
        box.save_draft(mail(subject, sender=ME, to=PEOPLE[0]), draft)
    elif luck < 0.91 and box.drafts:
        rng.choice([box.send_draft, box.discard_draft])(rng.choice(list(box.drafts)))
    elif luck < 0.94 and labels:
        box.delete_label(rng.choice(labels))
    elif luck < 0.97:
        box.create_label(subject)
    else:
        box.expire_history()


def assert_equal(pane, box):
    pane.assert_mirrors(box)
    index = pane.mailbox(box).index
    threads = {id: card.thread_id for id, card in index.cards(box.messages).items()}
    assert threads == {id: thread for id, (thread, _) in box.state().items()}
    assert {draft.draft_id: draft.message_id for draft in drafts_of(index)} == box.drafts
    assert {label.id: label.name for label in index.labels.gmail} == box.label_names
    assert state(pane) == ["ready"]


def pages(pane):
    found = [pane.call("show_inbox", filter=name, sort="score", limit=50) for name in FILTERS]
    return [([row | {"inboxId": ""} for row in page["rows"]], page["counts"]) for page in found]


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_under_lost_pushes_errors_and_restarts(google, pane, tmp_path, seed):
    rng, box = Random(seed), google.add_mailbox(ME)
    stock(box, 30, ["INBOX"], days=5)
    stock(box, 10, (), days=300)
    pane.restart(pubsub_topic=google.topic, backfill_days=0)
    pane.link(box, settle=False)
    google.on_notify.append(lambda address, _: pane.service(Pushes).notify(address))
    google.faults.pushes(drop=0.3, double=0.3, reorder=0.3, seed=seed)
    google.faults.flaky(0.1, seed)
    google.faults.empty_history_pages = google.faults.bare_history = bool(seed % 2)
    google.faults.after("*", lambda _: rng.random() < 0.1 and change_something(box, rng))
    cursors = []
    for turn in range(40):
        for _ in range(rng.randrange(5)):
            change_something(box, rng)
        if turn == 20:
            box.expire_history()
        if rng.random() < 0.05:
            pane.restart()
        pane.clock.advance(rng.choice([1, 5, 40, 400]))
        pane.node.scheduler.catch_up("me", rng.choice([0, 120]))
        cursors.append(state_of(pane.mailbox(box).index).cursor or 0)
    google.faults.clear()
    run_for(pane, 1200, step=300)

    assert_equal(pane, box)
    assert cursors == sorted(cursors)
    assert refetched(box) == []
    fresh = Pane(google, tmp_path / "fresh", backfill_days=0)
    try:
        fresh.link(box)
        assert pages(fresh) == pages(pane)
    finally:
        fresh.close()


def test_a_node_killed_during_the_backfill_resumes_and_refetches_nothing_it_holds(google, pane):
    rng, box = Random(9), google.add_mailbox(ME)
    stock(box, 300)
    pane.link(box, settle=False)
    pane.close()
    options = msgspec.json.encode(options_for(google, pane.home), enc_hook=str)
    due, killed = threading.Event(), threading.Event()
    # The kill lands wherever the node happens to be, but never after the end.
    google.faults.before("batch", lambda _: len(box.fetched) >= 250 and killed.wait(120))
    google.faults.before("batch", lambda _: len(box.fetched) >= 75 and due.set())
    command = [sys.executable, "-c", SERVE, options, str(pane.clock())]
    with subprocess.Popen(command, cwd=Path(__file__).parents[4]) as node:
        try:
            assert due.wait(120)
        finally:
            node.kill()
            node.wait()
            killed.set()
    assert node.returncode == -signal.SIGKILL

    pane._open()
    held = pane.indexed(box).keys()
    assert 75 <= len(held) < 300
    assert not pane.call("show_inbox")["complete"]
    for _ in range(30):
        change_something(box, rng)
    run_for(pane, 600, step=300)
    assert_equal(pane, box)
    assert held.isdisjoint(refetched(box))
    assert len(refetched(box)) <= 25
