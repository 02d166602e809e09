from functools import partial

import pytest

from index.errors import Conflict, Invalid
from ingest.archive import scan
from tests.pane import ME, mail
from workers.imports import parsers, parsing
from workers.imports.importer import Importer

DATE = "Mon, 21 Sep 2026 09:00:00 +0000"


@pytest.fixture
def load(pane, tmp_path):
    def run(content, name=None, addresses=(ME,), file="saved.mbox", progress=lambda *_: None):
        (tmp_path / file).write_bytes(content)
        user_id = pane.node.stores.users.ensure("me")
        return pane.service(Importer).run(user_id, [tmp_path / file], name, addresses, progress)

    return run


def mbox(*messages):
    return b"".join(b"From x Mon Sep 21 09:00:00 2026\n%s\n" % raw for raw in messages)


def letters(count):
    return [mail(f"Letter {n}", f"Words of letter {n}.", date=DATE) for n in range(count)]


def test_an_import_is_listed_at_once_and_importing_again_adds_only_what_is_new(pane, load):
    question = mail("Lunch?", date=DATE, message_id="<q@example.org>")
    first = load(mbox(question))
    assert pane.subjects(filter="reply") == ["Lunch?"]
    answer = mail(
        "Re: Lunch?",
        sender=ME,
        to="ana@example.org",
        date=DATE.replace("09:", "10:"),
        in_reply_to="<q@example.org>",
    )
    pane.restart()
    again = load(mbox(question, answer), file="newer.mbox")
    assert (again.inbox_id, again.added, again.already_there) == (first.inbox_id, 1, 1)
    assert pane.subjects(filter="reply") == []
    assert pane.subjects("list_messages", labelIds=["sent"]) == ["Re: Lunch?"]
    [inbox] = pane.call("list_inboxes")["inboxes"]
    assert (inbox["source"], inbox["state"], inbox["messages"]) == ("import", "ready", 2)


def test_importing_again_keeps_what_the_user_has_done(pane, load):
    content = mbox(*letters(1))
    load(content)
    [row] = pane.call("show_inbox")["rows"]
    item = {key: row[key] for key in ("inboxId", "messageId")}
    pane.call("inbox_view_action", action="archive", items=[item])
    pane.settle()
    assert load(content).added == 0
    assert pane.subjects(filter="all") == []


def test_a_file_that_is_not_mail_is_refused_by_name_and_leaves_no_inbox(pane, load):
    with pytest.raises(Invalid, match=r"budget\.csv holds no mail"):
        load(b"month,amount\nMay,40\n", file="budget.csv")
    assert pane.call("list_inboxes")["inboxes"] == []


def test_a_truncated_mbox_gives_what_is_whole_and_the_full_one_gives_the_rest(pane, load):
    content = mbox(*letters(3))
    report = load(content[:-8])
    assert report.added == 2
    assert "Truncated" in report.notes[0] and "saved.mbox" in report.notes[0]
    assert (load(content).added, pane.call("show_inbox")["total"]) == (1, 3)


def test_an_import_that_was_cut_short_says_so_until_it_is_run_again(pane, load, monkeypatch):
    def interrupt(stage, done, _total):
        if stage == "Importing" and done:
            raise InterruptedError

    monkeypatch.setattr(parsers, "MESSAGES_AT_ONCE", 2)
    content = mbox(*letters(5))
    with pytest.raises(InterruptedError):
        load(content, progress=interrupt)
    pane.restart()
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"]) == (2, False)
    assert "Run it again" in page["warnings"][0]
    assert load(content).added == 3
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"], page["warnings"]) == (5, True, [])


def test_a_message_that_cannot_be_parsed_is_left_out_with_a_note(pane, load, monkeypatch):
    parse = parsing.read_body
    monkeypatch.setattr(
        parsing, "read_body", lambda raw: 1 / 0 if b"Letter 1" in raw else parse(raw)
    )
    report = load(mbox(*letters(3)))
    assert (report.added, report.already_there) == (2, 0)
    assert "could not be read" in report.notes[0]


def test_a_message_whose_headers_cannot_be_read_is_left_out_with_a_note(load, monkeypatch):
    read = scan.read_fields
    monkeypatch.setattr(
        scan, "read_fields", lambda head: 1 / 0 if b"Letter 1" in head else read(head)
    )
    report = load(mbox(*letters(3)))
    assert (report.added, report.already_there) == (2, 0)
    assert "could not be read: 1 of" in report.notes[0]


def test_child_processes_store_just_what_one_process_does(pane, load, monkeypatch):
    def stored(report):
        with pane.node.mailboxes.get(report.inbox_id).index.reader.open() as files:
            tables = ("cards", "bodies", "originals")
            rows = [files.bodies.query(f"SELECT * FROM {table}") for table in tables]
            found = files.bodies.query("SELECT rowid FROM words('letter')")
            return *rows, found, files.tables.query("SELECT * FROM messages ORDER BY key")

    content = mbox(*letters(5), *letters(2))
    alone = stored(load(content, "Alone"))
    monkeypatch.setattr(parsers, "MESSAGES_AT_ONCE", 2)
    assert stored(load(content, "Spread")) == alone
    assert set(map(len, alone)) == {5}


def test_names_keep_imports_apart_and_never_take_a_gmail_inboxs(pane, box, load):
    content = mbox(*letters(1))
    assert load(content, "Old  job").inbox_id == load(content, "old JOB").inbox_id
    load(content, "Other")
    names = [inbox["name"] for inbox in pane.call("list_inboxes")["inboxes"]]
    assert names == [ME, "Old job", "Other"]
    with pytest.raises(Conflict, match="another name"):
        load(content, ME)


def test_labels_in_an_unknown_language_are_listed_until_they_are_named(pane, tmp_path):
    labelled = {"New": "Mewnflwch,Heb ei ddarllen", "Gone": "Bin sbwriel"}
    path = tmp_path / "takeout.mbox"
    path.write_bytes(
        mbox(*(mail(subject, x_gmail_labels=its) for subject, its in labelled.items()))
    )
    run = partial(pane.service(Importer).run, pane.node.stores.users.ensure("me"), [path])
    [note] = run().notes
    page = pane.call("show_inbox")
    assert "Mewnflwch" in note and "--label NAME=inbox" in note
    assert not page["complete"] and note in page["warnings"][0]

    with pytest.raises(Invalid, match="NAME=ROLE"):
        run(labels=["Mewnflwch=in"])
    assert (
        run(labels=["mewnflwch = Inbox", "Heb ei ddarllen=unread", "Bin sbwriel=trash"]).notes == []
    )
    assert pane.call("show_inbox")["complete"] and pane.subjects() == ["New"]
    assert pane.subjects("search_mailbox", query="in:trash") == ["Gone"]
    assert not any(one["type"] == "user" for one in pane.call("list_labels")["labels"])
