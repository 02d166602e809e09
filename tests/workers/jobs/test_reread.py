"""The text of files is indexed in the background, and stored mail is read again by newer rules."""

import pytest

from index.records import Todo
from index.store.bodies import Bodies
from ingest.gmail.sync import fetch
from tests.pane import ME, mail
from tests.workers.extract import office
from tests.workers.extract.test_extract import make_pdf
from workers.imports.importer import Importer
from workers.jobs import reread
from workers.jobs.pushes import Pushes
from workers.jobs.sync import sync

GENERAL = "application/octet-stream"
FILES = [
    ("broken.xlsx", GENERAL, b"not a sheet"),
    ("terms.docx", GENERAL, office.docx("Payable in doubloons")),
    ("scan.pdf", "application/pdf", make_pdf("")),
]


def search(pane, query, **more):
    return pane.call("search_mailbox", query=query, **more)


def test_new_mail_shows_at_once_and_its_files_follow_at_no_quota(pane, box):
    id = box.deliver(mail("Terms", "See the file.", files=FILES))
    mailbox = pane.mailbox(box)
    pane.service(Pushes).notify(ME)
    sync(mailbox)
    page = search(pane, "doubloons")
    assert pane.subjects() == ["Terms"] and pane.call("show_inbox")["complete"]
    assert (page["rows"], page["complete"]) == ([], False) and "files" in page["warnings"][0]

    pane.restart()
    pane.settle()
    for how in ({"query": "see doubloons"}, {"query": "doubloon", "sort": "relevance"}):
        page = pane.call("search_mailbox", **how)
        assert page["complete"] and [row["matchedIn"] for row in page["rows"]] == ["terms.docx"]
    assert "Payable in doubloons" in page["rows"][0]["passage"]
    assert search(pane, "layer")["rows"] == search(pane, '"file payable"')["rows"] == []
    index = pane.mailbox(box).index
    assert box.fetched[id] == 1 and index.original(index.cards([id])[id].key) is None

    box.delete(id)
    pane.settle()
    assert search(pane, "doubloons")["rows"] == [] and index.check() is None


def test_an_import_without_a_server_indexes_its_files_and_keeps_them(pane, tmp_path):
    (tmp_path / "a.eml").write_bytes(mail(files=FILES))
    pane.service(Importer).run(pane.node.stores.users.ensure("me"), [tmp_path / "a.eml"])
    [row] = search(pane, "doubloons")["rows"]
    assert (
        "doubloons" in pane.call("get_attachment", messageId=row["messageId"], partId="2")["text"]
    )
    scan = pane.call("get_attachment", messageId=row["messageId"], partId="3")
    assert "pdf_open" in scan["warnings"][0] and "render_pages" in scan["warnings"][0]


def test_a_search_says_when_files_were_never_held(pane, box, monkeypatch):
    monkeypatch.setattr(fetch, "MOST_BYTES_EACH", 1000)
    box.deliver(mail(files=FILES))
    pane.settle()
    assert "1 message" in search(pane, "doubloons")["warnings"][0]
    assert search(pane, "is:unread")["warnings"] == []


@pytest.mark.parametrize("step", [(Bodies, "finish"), (Bodies, "serial"), (reread, "nodes_of")])
def test_a_failure_at_any_step_leaves_the_word_index_sound(pane, box, monkeypatch, step):
    box.deliver(mail(files=FILES))
    pane.service(Pushes).notify(ME)
    sync(pane.mailbox(box))
    with monkeypatch.context() as patch:
        patch.setattr(*step, lambda *_: 1 / 0)
        pane.service(reread.Rereader)(pane.mailbox(box))
    pane.restart()
    pane.settle()
    index = pane.mailbox(box).index
    assert index.check() is None and Todo.FILES not in index.todo_counts
    assert search(pane, "doubloons")["total"] == (step[1] != "nodes_of")
