"""Simulated accounts with mail in them, and time passing over a node."""

from types import SimpleNamespace

from index.clock import DAY
from tests.pane import ME

UNREAD = ("INBOX", "UNREAD")


def plain(subject):
    headers = f"From: ana@example.org\r\nTo: {ME}\r\nSubject: {subject}\r\n"
    return f"{headers}Message-ID: <{subject}@example.org>\r\n\r\nAbout {subject}.\r\n".encode()


def stock(box, count, labels=UNREAD, *, days=1.0, thread_id=None):
    """Add mail that was always there, newest first. Returns its ids."""
    first, ms = len(box.messages), int((box.clock() - days * DAY) * 1000)
    ids = [f"{0x1900000000000000 + first + n:x}" for n in range(count)]
    box.load(
        SimpleNamespace(
            id=id,
            thread_id=thread_id or id,
            received_ms=ms - 1000 * n,
            labels=labels,
            raw=plain(id),
            size=100,
        )
        for n, id in enumerate(ids)
    )
    return ids


def run_for(pane, seconds, step=1):
    """Time passes and no push comes."""
    for _ in range(int(seconds / step)):
        pane.clock.advance(step)
        pane.node.scheduler.catch_up("me", 120)


def state(pane, user="me"):
    return [inbox["state"] for inbox in pane.call("list_inboxes", user=user)["inboxes"]]


def refetched(box):
    return [id for id, times in box.fetched.items() if times > 1]
