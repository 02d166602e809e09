"""Seeded random use. Another client acts between Mailpane's commands, and connections drop."""

import os
from collections import Counter
from random import Random

import pytest

from index.clock import HOUR
from tests.imap_servers import every_server
from tests.pane import mail

SEEDS = range(int(os.environ.get("MAILPANE_IMAP_ROUNDS", "1")))
STEPS = 30 if len(SEEDS) == 1 else 80
EFFECTS = {
    "archive": lambda labels: labels - {"INBOX"},
    "trash": lambda labels: labels & {"UNREAD", "STARRED"} | {"TRASH"},
    "read": lambda labels: labels - {"UNREAD"},
    "unread": lambda labels: labels | {"UNREAD"},
    "star": lambda labels: labels | {"STARRED"},
    "label": lambda labels: labels - {"TRASH"} | {"Work"},
    "unlabel": lambda labels: labels - {"Work"},
}


@every_server()
@pytest.mark.parametrize("seed", SEEDS)
def test_index_and_server_end_equal_and_nothing_is_lost_or_sent_twice(pane, box, seed, kind):
    rng = Random(f"{seed} {kind}")
    # Only Mailpane touches its own mail, so what becomes of that is known exactly.
    expected = {f"Ours {number}": {"INBOX", "UNREAD"} for number in range(5)}
    shared, acknowledged = [f"Shared {number}" for number in range(5)], []
    box.make("Work")
    for subject in (*expected, *shared):
        box.deliver(mail(subject))
    pane.settle()
    ids = pane.ids(box)

    def other_client():
        subject, roll = rng.choice(shared), rng.random()
        if roll < 0.5:
            box.move(subject, rng.choice(["INBOX", "Work", "Archive", "Trash"]))
        elif roll < 0.9:
            box.flag(subject, rng.choice(["\\Seen", "\\Flagged"]), on=rng.random() < 0.5)
        else:
            box.deliver(mail(f"New {rng.random()}"))

    def interfere(_command):
        if (roll := rng.random()) < 0.015:
            raise ConnectionResetError
        if roll < 0.05:
            other_client()

    box.before_command = interfere
    box.smtp.on_delivery = lambda _: rng.choice(["250 OK", "250 OK", None])
    for step in range(STEPS):
        roll = rng.random()
        if roll < 0.55:
            action, subject = rng.choice(list(EFFECTS)), rng.choice([*expected, *shared])
            named = {"labelIds": ["Work"]} if "label" in action else {}
            undo_id = pane.triage(box, action, subject, **named).get("undoId")
            if undo_id and rng.random() < 0.2:
                if rng.random() < 0.5:
                    pane.settle()
                pane.call("undo_view_action", undoId=undo_id)
            elif subject in expected:
                expected[subject] = EFFECTS[action](expected[subject])
        elif roll < 0.65:
            made = pane.post("gmail_compose", to="bo@example.org", subject=f"Out {step}", body="Hi")
            for _ in range(2 * (made.status_code == 200)):
                if pane.post("gmail_send", draft_id=made.json()["draft_id"]).status_code == 200:
                    acknowledged.append(f"Out {step}")
        elif roll < 0.7:
            pane.restart()
        else:
            pane.settle(20)

    box.before_command = lambda _: None
    for _ in range(3):
        pane.settle(HOUR / 6)
    on_server, left = box.labels(), Counter(box.left())
    assert {subject: on_server[subject] for subject in expected} == expected
    assert pane.ids(box).items() >= ids.items()
    assert set(left.values()) <= {1} and set(acknowledged) <= left.keys()
    assert all(box.where(subject) == ["Sent"] for subject in acknowledged)
    copies = Counter((subject, folder) for subject, folder, _, _ in box.copies())
    assert all(count == 1 for (subject, _), count in copies.items() if subject not in shared)
    # Copies of shared mail can differ in their flags, or be in the trash and elsewhere.
    several = {subject for subject in shared if len(box.where(subject)) > 1}
    shown = pane.labels(box)
    assert all(shown.pop(subject) <= on_server.pop(subject) for subject in several)
    assert shown == on_server
    index = pane.mailbox(box).index
    located = index.locations.in_folders(box.folders())
    assert {one[:2] for one in located if one.flags < 4} == {one[1:3] for one in box.copies()}
