"""An inbox's two files, when they are lost, damaged or from a later version."""

import sqlite3
from contextlib import closing, suppress

import duckdb
import pytest

from index.records import NewMail
from index.transaction import Transaction
from ingest.gmail.sync.state import drafts_of
from ingest.mime import parse_mail
from tests.ingest.gmail.sync.mailboxes import refetched
from tests.pane import ME, mail
from workers.imports.importer import Importer


def meddle(pane, inbox_id, action, pattern):
    pane.close()
    for path in (pane.home / "inboxes" / inbox_id).glob(pattern):
        action(path)
    pane._open()


def lose(pane, inbox_id, pattern):
    meddle(pane, inbox_id, lambda path: path.unlink(), pattern)


@pytest.fixture
def synced(pane, box):
    box.ids = [box.deliver(mail(f"Letter {n}")) for n in range(3)]
    pane.settle()
    box.modify(box.ids[0], remove=["INBOX"])
    pane.settle()
    return box


@pytest.fixture
def imported(pane, tmp_path):
    for name in ("Kept", "Archived"):
        (tmp_path / f"{name}.eml").write_bytes(mail(name))
    paths = list(tmp_path.glob("*.eml"))
    return (
        pane.node.services[Importer]
        .run(pane.node.stores.users.ensure("me"), paths, "Saved", [ME])
        .inbox_id
    )


@pytest.mark.parametrize(("lost", "fetches"), [("index.*", 0), ("mail.*", 2), ("*", 2)])
def test_lost_files_are_rebuilt_and_only_lost_bodies_are_fetched(pane, synced, lost, fetches):
    synced.delete(synced.ids[1])
    lose(pane, synced.inbox_id, lost)
    assert not pane.call("show_inbox")["complete"]
    pane.settle()
    pane.assert_mirrors(synced)
    assert (pane.subjects(), len(refetched(synced))) == (["Letter 2"], fetches)


def test_a_draft_that_went_while_the_bodies_were_lost_is_gone(pane, box):
    draft = box.save_draft(mail("Unsent", sender=ME))
    pane.settle()
    box.discard_draft(draft)
    lose(pane, box.inbox_id, "mail.*")
    pane.settle()
    assert drafts_of(pane.mailbox(box).index) == []


def test_an_import_keeps_its_changes_without_the_duckdb_file(pane, imported):
    pane.call("triage_messages", action="archive", query="subject:archived")
    pane.settle()
    before = pane.call("list_messages")
    lose(pane, imported, "index.*")
    assert pane.call("list_messages") == before
    assert pane.subjects() == ["Kept"]


def test_an_import_that_lost_its_mail_does_not_pass_for_empty(pane, imported):
    lose(pane, imported, "*")
    page = pane.call("show_inbox")
    assert not page["complete"]
    assert "Saved" in page["warnings"][0]


def newer_duckdb(path):
    with duckdb.connect(path) as db:
        db.execute("UPDATE meta SET value = '99' WHERE name = 'format'")


def newer_sqlite(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("name", "upgrade"), [("index.duckdb", newer_duckdb), ("mail.sqlite", newer_sqlite)]
)
def test_a_newer_format_is_refused_and_left_as_it_is(pane, synced, imported, name, upgrade):
    meddle(pane, imported, upgrade, name)
    path = pane.home / "inboxes" / imported / name
    content = path.read_bytes()
    message = pane.refusal(503, "show_inbox", inbox=imported)
    assert "newer Mailpane" in message and f"{imported}/{name}" in message
    synced.deliver(mail("Still syncing"))
    pane.settle()
    assert "Still syncing" in pane.subjects(inbox=synced.inbox_id)
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", ["index.duckdb", "mail.sqlite"])
def test_a_damaged_file_is_named_until_its_repair_has_run(pane, synced, name):
    meddle(pane, synced.inbox_id, lambda path: path.write_bytes(b"rubbish" * 3000), name)
    assert f"{synced.inbox_id}/{name} was damaged" in pane.refusal(503, "show_inbox")
    pane.settle()
    pane.assert_mirrors(synced)


def test_idle_files_close_and_open_again_when_asked(pane, synced):
    pane.mailbox(synced).index.close_if_idle(0)
    # DuckDB would refuse a file that is still attached.
    duckdb.connect(pane.home / "inboxes" / synced.inbox_id / "index.duckdb").close()
    synced.deliver(mail("Later"))
    pane.settle()
    pane.assert_mirrors(synced)


@pytest.mark.parametrize("crash", [False, True])
def test_a_message_that_takes_a_freed_key_keeps_its_own_id(pane, box, monkeypatch, crash):
    raw = mail("Saved twice")
    first = box.deliver(raw, received_ms=1000)
    pane.settle()
    index = pane.mailbox(box).index
    if crash:
        monkeypatch.setattr(Transaction, "finish", lambda *_: 1 / 0)
    with suppress(ZeroDivisionError), index.changing() as change:
        change.remove(list(change.held([first]).values()))
        change.add([NewMail("second", first, 1000, frozenset({"INBOX"}), parse_mail(raw))])
    assert pane.indexed(box) == {"second": {"INBOX"}}
