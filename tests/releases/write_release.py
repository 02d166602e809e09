"""Writes what a release stores, for the tests that every later version opens it.

Run it once for each release, on a checkout of that release, and never write that file again:

    PYTHONPATH=CHECKOUT python tests/releases/write_release.py tests/releases/COMMIT.tar.xz

The archive holds a data folder (`home`), a backup of it (`backup.tar`), a snapshot of each inbox
(`snapshots`), and `facts.json`: what the release answered, and what the simulated Gmail held.
All mail is invented, and the secrets open nothing else.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from index import copies
from index.clock import DAY
from mailpane.simulator import Simulator
from tests.api.access.people import App, Browser
from tests.clock import SimulatedClock
from tests.pane import ME, Pane, mail
from tests.workers.outbox.letters import act, compose, later
from workers import backup

SECRET = "a throwaway secret that seals only this test data"
DATE = "Mon, 14 Sep 2026 09:00:00 +0000"


def link_gmail(pane):
    box = pane.gmail.add_mailbox(ME, "Me")
    work = box.create_label("Work")
    plan = ("plan.txt", "text/plain", b"Dig, plant, water.")
    box.deliver(mail("Garden plan", "Can you check the plan?", files=[plan]))
    box.deliver(mail("Grüße aus Köln", "Bis bald!", html="<p>Bis <b>bald</b>!</p>"), ["INBOX"])
    box.deliver(mail("Minutes", "The budget passed."), [work, "STARRED"])
    box.deliver(mail("Keys", "I left them out.", sender=ME, to="bo@example.org"), ["SENT"])
    box.snoozed = box.deliver(mail("Renew the permit", "It ends in October."))
    box.inbox_id = pane.link(box)
    return box


def import_mbox(pane, path):
    letters = [
        ("Walrus photos", "From the trip north.", "Inbox,Unread"),
        ("Old lease", "Signed and returned.", "Archived,Home"),
        ("Recipe", "Two eggs and a lemon.", "Inbox,Starred"),
    ]
    path.write_bytes(
        b"".join(
            f"From {1700000000000000000 + number}@xxx Mon Sep 14 09:00:00 +0000 2026\n".encode()
            + f"X-GM-THRID: {1700000000000000000 + number}\nX-Gmail-Labels: {labels}\n".encode()
            + mail(subject, text, to="old@example.net", date=DATE)
            + b"\n"
            for number, (subject, text, labels) in enumerate(letters)
        )
    )
    return pane.node.import_mail("me", [path], "Old", ["old@example.net"]).inbox_id


def use(pane, work):
    """Does what a user would, and returns the facts."""
    box = link_gmail(pane)
    imported = import_mbox(pane, work / "old.mbox")
    pane.call("triage_messages", action="archive", query="recipe", inbox=imported)
    pane.call("update_triage_profile", vips=["bo@example.org"], timeZone="Europe/Berlin")
    browser = Browser(pane).as_user("me")
    app = App(pane, client_name="Desk app")
    tokens = app.connect(browser)
    browser.post("/settings/guards", allowed_recipients="@example.org")
    webhook = pane.call("webhook_subscribe", url=f"{pane.gmail.url}/hook")
    act(pane, box, "snooze", box.snoozed, until=later(pane, 2 * DAY))
    draft = compose(pane, subject="See you on Friday", inbox=box.inbox_id)
    pane.call("gmail_send", draft_id=draft["draft_id"], send_at=later(pane, 3 * DAY))
    pane.settle()
    grant = pane.node.google.unseal(pane.mailbox(box).inbox.sealed_grant)
    return {
        "now": pane.clock(),
        "key": pane.key(),
        "app": {"credentials": app.credentials, "tokens": tokens},
        "webhook": webhook["url"],
        "profile": pane.call("get_triage_profile"),
        "snoozed": box.snoozed,
        "draft_id": draft["draft_id"],
        "messages": [
            pane.call("get_message", inboxId=mailbox.id, messageId=id)
            for mailbox in pane.node.mailboxes.all()
            for (id,) in mailbox.index.query("SELECT id FROM messages ORDER BY id")
        ],
        "gmail": {
            "refresh_token": grant.refresh_token,
            "history_id": box.history_id,
            "labels": {id: name for id, name in box.label_names.items() if id != name},
            "messages": [
                {
                    "id": one.id,
                    "thread_id": one.thread_id,
                    "received_ms": one.received_ms,
                    "labels": sorted(one.labels),
                    "raw": one.raw().decode(),
                }
                for one in box.messages.values()
            ],
        },
    }


def write(target):
    with TemporaryDirectory() as folder, Simulator(SimulatedClock()) as google:
        work = Path(folder)
        pane = Pane(google, work / "home", secret_key=SECRET, webhook_allow_private=True)
        (pane.home / "secret.key").write_text(SECRET)
        (work / "facts.json").write_text(json.dumps(use(pane, work), indent=1))
        with (work / "backup.tar").open("wb") as file:
            backup.back_up(pane.node, file, ["secret.key"])
        (work / "snapshots").mkdir()
        for mailbox in pane.node.mailboxes.all():
            with (work / "snapshots" / f"{mailbox.id}.tar").open("wb") as file:
                copies.pack_open(mailbox.index, file, work / "scratch")
        pane.close()
        shutil.rmtree(pane.home / "scratch", ignore_errors=True)
        with tarfile.open(target, "w:xz") as archive:
            for name in ("facts.json", "home", "backup.tar", "snapshots"):
                archive.add(work / name, name)


if __name__ == "__main__":
    write(sys.argv[1])
