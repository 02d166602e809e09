"""Each 4 KB block of each of an inbox's files is overwritten in turn."""

import os
import random
import shutil

import pytest

from tests.pane import ME, mail
from workers.imports.importer import Importer
from workers.mail.coverage import lost_mail

BLOCK = 4096
SUBJECTS = [f"Letter {number}" for number in range(6)]
STRIDE = int(os.environ.get("MAILPANE_DAMAGE_STRIDE", 5))
"""Of DuckDB's blocks `make test` takes every fifth, and `make faults` all."""


def letter(subject, to=ME):
    """Its text and its file do not compress, so they fill blocks of their own."""
    noise = random.Random(subject)
    files = [("data.bin", "application/octet-stream", noise.randbytes(5000))]
    return mail(subject, f"plans {noise.randbytes(1500).hex(' ', 20)}", to=to, files=files)


@pytest.fixture
def bystanders(google, pane):
    """Checks that the user's second inbox, and another user's, answer."""
    work, other = google.add_mailbox("me@work.example"), google.add_mailbox("bo@example.com")
    for box, user in ((work, "me"), (other, "bo")):
        pane.clock.advance(1)  # The simulator makes ids from the time.
        box.deliver(mail("Untouched", to=box.address))
        pane.link(box, user)

    def check():
        assert "Untouched" in pane.subjects(filter="all")
        assert pane.subjects(user="bo") == ["Untouched"]

    return check


def damaged_in_turn(pane, inbox_id, name):
    """Each time round, the inbox has just been loaded from files with one block of noise."""
    mailboxes, folder = pane.node.mailboxes, pane.home / "inboxes" / inbox_id
    inboxes = [mailbox.inbox for mailbox in mailboxes.of("me")]
    mailboxes.unload("me")
    sound = shutil.copytree(folder, pane.home.parent / "sound")
    blocks = range((sound / name).stat().st_size // BLOCK)
    # The first three blocks are DuckDB's headers.
    for block in [b for b in blocks if name == "mail.sqlite" or b < 3 or b % STRIDE == 0]:
        shutil.rmtree(folder)
        shutil.copytree(sound, folder)
        with (folder / name).open("r+b") as file:
            file.seek(block * BLOCK)
            file.write(random.Random(block).randbytes(BLOCK))
        for inbox in inboxes:
            mailboxes.load(inbox)
        yield block, mailboxes.get(inbox_id)
        mailboxes.unload("me")


def read_everything(pane, inbox_id):
    """A read may be put off, but it never fails and never gives a wrong answer."""
    for tool, arguments in (
        ("show_inbox", {"filter": "all"}),
        ("search_mailbox", {"query": "plans"}),
    ):
        answer = pane.post(tool, inbox=inbox_id, **arguments)
        assert answer.status_code in (200, 503), answer.text
        for row in answer.json().get("rows", []):
            assert row["subject"] in SUBJECTS
            assert pane.post("get_message", messageId=row["messageId"]).status_code in (200, 503)


@pytest.mark.parametrize("name", ["index.duckdb", "mail.sqlite"])
def test_a_gmail_inbox_heals_while_every_other_answers(pane, box, bystanders, name):
    ids = [box.deliver(letter(subject)) for subject in SUBJECTS]
    pane.settle()
    box.modify(ids[0], remove=["INBOX"])
    pane.settle()
    found = 0
    for block, mailbox in damaged_in_turn(pane, box.inbox_id, name):
        fetched = box.fetched.total()
        read_everything(pane, box.inbox_id)
        bystanders()
        found += bool(mailbox.index.check())
        pane.settle()
        assert mailbox.index.check() is None, block
        pane.assert_mirrors(box)
        assert sorted(pane.subjects("search_mailbox", query="plans")) == SUBJECTS, block
        assert name == "mail.sqlite" or box.fetched.total() == fetched
    assert found > 3


@pytest.mark.parametrize("name", ["index.duckdb", "mail.sqlite"])
def test_an_import_heals_and_names_what_it_lost(pane, bystanders, tmp_path, name):
    for subject in SUBJECTS:
        (tmp_path / f"{subject}.eml").write_bytes(letter(subject))
    inbox_id = pane.service(Importer).run("me", list(tmp_path.glob("*.eml")), "Old", [ME]).inbox_id
    losses = 0
    for block, mailbox in damaged_in_turn(pane, inbox_id, name):
        read_everything(pane, inbox_id)
        bystanders()
        mailbox.index.check()
        pane.settle()
        assert mailbox.index.check() is None, block
        page = pane.call("search_mailbox", inbox=inbox_id, query="plans")
        held, named = [row["subject"] for row in page["rows"]], " ".join(page["warnings"])
        assert all(subject in held or subject in named for subject in SUBJECTS), block
        assert page["complete"] == (not lost_mail(mailbox))
        assert (mailbox.index.path / "mail.sqlite.damaged").exists() != page["complete"]
        losses += not page["complete"]
    assert bool(losses) == (name == "mail.sqlite")


def test_importing_again_restores_what_damage_cost(pane, tmp_path):
    for subject in SUBJECTS:
        (tmp_path / f"{subject}.eml").write_bytes(letter(subject))

    def load():
        return pane.service(Importer).run("me", list(tmp_path.glob("*.eml")), "Old", [ME]).inbox_id

    pane.key()
    inbox_id = load()
    for _, mailbox in damaged_in_turn(pane, inbox_id, "mail.sqlite"):
        mailbox.index.check()
        pane.settle()
        if lost_mail(mailbox):
            break
    load()
    page = pane.call("search_mailbox", query="plans")
    assert page["complete"] and sorted(row["subject"] for row in page["rows"]) == SUBJECTS
    for row in page["rows"]:
        [file] = pane.call("get_message", messageId=row["messageId"])["attachments"]
        pane.call("gmail_get_attachment", message_id=row["messageId"], attachment_id=file["partId"])
    assert not (mailbox.index.path / "mail.sqlite.damaged").exists()


def test_a_rebuilt_index_remembers_that_an_import_was_cut_short(pane, tmp_path):
    (tmp_path / "one.eml").write_bytes(mail())
    pane.key()
    inbox_id = pane.service(Importer).run("me", [tmp_path / "one.eml"], "Old", [ME]).inbox_id
    pane.node.mailboxes.get(inbox_id).index.mark_import_unfinished()
    pane.close()
    (pane.home / "inboxes" / inbox_id / "index.duckdb").unlink()
    pane._open()
    page = pane.call("show_inbox")
    assert not page["complete"] and "cut short" in page["warnings"][0]
