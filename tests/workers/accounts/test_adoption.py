"""Takeout first, then the same account connected."""

from contextlib import nullcontext
from datetime import UTC, datetime

import pytest

from index.store.bodies import Bodies
from index.transaction import Transaction
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox
from tests.ingest.gmail.sync.mailboxes import state
from tests.pane import ME, mail
from workers.imports.importer import Importer


def takeout(box, path, ids=None, id_shift=0):
    """The account's mail, as Google exports it."""
    with path.open("wb") as file:
        for id in ids or box.messages:
            message = box.message(id)
            names = [box.label_names[one].replace("_", " ").title() for one in message.labels]
            time = datetime.fromtimestamp(message.position[0] / 1000, UTC)
            file.write(
                f"From {int(id, 16) + id_shift}@xxx {time:%a %b %d %H:%M:%S +0000 %Y}\r\n"
                f"X-GM-THRID: {int(message.thread_id, 16) + id_shift}\r\n"
                f"X-Gmail-Labels: {','.join(names or ['Archived'])}\r\n".encode()
                + message.raw().replace(b"\nFrom ", b"\n>From ")
                + b"\r\n"
            )
    return path


def load(pane, path):
    return pane.service(Importer).run(pane.node.stores.users.ensure("me"), [path], addresses=[ME])


def inboxes(pane):
    return [(one["source"], one["messages"]) for one in pane.call("list_inboxes")["inboxes"]]


def found(pane, query):
    return sorted(pane.subjects("search_mailbox", query=query))


@pytest.fixture
def account(google, pane, tmp_path):
    """Four messages, exported and imported."""
    box = google.add_mailbox(ME)
    box.work = box.create_label("Work")
    box.ids = {}
    for name in ("Kept", "Filed", "Lost", "Doomed"):
        pane.clock.advance(60)
        box.ids[name] = box.deliver(mail(name, "About walruses."), ["INBOX", "UNREAD", box.work])
    box.export = takeout(box, tmp_path / "takeout.mbox")
    box.report = load(pane, box.export)
    return box


def test_connecting_adopts_the_import_and_fetches_only_what_is_new(pane, account):
    account.modify(account.ids["Filed"], add=["STARRED"], remove=["INBOX", "UNREAD"])
    new = account.deliver(mail("New"))
    assert pane.link(account) == account.report.inbox_id
    pane.assert_mirrors(account)
    assert (inboxes(pane), state(pane), list(account.fetched)) == ([("gmail", 5)], ["ready"], [new])
    labels = pane.call("list_labels")["labels"]
    assert [one["id"] for one in labels if one["type"] == "user"] == [account.work]


def test_adopted_mail_changes_in_gmail_too(pane, account):
    inbox_id = pane.link(account)
    item = {"inboxId": inbox_id, "messageId": account.ids["Kept"]}
    pane.call("inbox_view_action", action="archive", items=[item])
    pane.settle()
    assert "INBOX" not in account.labels(account.ids["Kept"])
    pane.assert_mirrors(account)


def test_adoption_costs_under_2_percent_of_a_full_fetch(google, pane, tmp_path):
    box = google.add_mailbox(ME)
    box.load(sample_mailbox(ME, 600, now=pane.clock()), SAMPLE_LABELS)
    load(pane, takeout(box, tmp_path / "takeout.mbox"))
    pane.link(box)
    pane.assert_mirrors(box)
    assert (state(pane), box.fetched) == (["ready"], {})
    assert box.units < 0.02 * 600 * 60


def test_mail_that_gmail_lost_stays_out_of_the_inbox_and_searchable(pane, account):
    account.delete(account.ids["Lost"])
    pane.link(account)
    account.modify(account.ids["Doomed"], add=["TRASH"])
    pane.settle()
    account.delete(account.ids["Doomed"])
    for _ in range(2):
        pane.settle()
        assert sorted(pane.subjects(filter="all")) == ["Filed", "Kept"]
        assert found(pane, "walruses label:work") == ["Doomed", "Filed", "Kept", "Lost"]
        account.expire_history()


def test_lost_mail_that_the_user_put_back_in_the_inbox_stays_there_over_a_resync(pane, account):
    account.delete(account.ids["Lost"])
    item = {"inboxId": pane.link(account), "messageId": account.ids["Lost"]}
    pane.call("inbox_view_action", action="label", labelIds=["INBOX"], items=[item])
    pane.settle()
    account.expire_history()
    pane.settle()
    assert "Lost" in pane.subjects(filter="all")


def test_an_import_whose_ids_differ_stays_apart_and_the_user_is_told(google, pane, tmp_path):
    box = google.add_mailbox(ME)
    box.deliver(mail("Same words"))
    load(pane, takeout(box, tmp_path / "takeout.mbox", id_shift=77))
    page = pane.consent(pane.call("gmail_connect")["auth_url"])
    assert "stays a separate inbox" in page.text
    assert any("stays a separate inbox" in line for line in pane.call("show_inbox")["warnings"])
    pane.settle()
    assert inboxes(pane) == [("import", 1), ("gmail", 1)]
    # The import took the address as its name.
    assert pane.call("gmail_status", inbox=ME)["connected"]
    assert pane.call("gmail_disconnect", inbox=ME) == {"revoked": True}
    assert inboxes(pane) == [("import", 1)]


@pytest.fixture
def linked(pane, account):
    account.deliver(mail("Synced", "About narwhals."))
    pane.link(account)
    assert found(pane, "narwhals") == ["Synced"]
    return account


def assert_is_the_import_again(pane):
    assert (inboxes(pane), state(pane)) == ([("import", 4)], ["ready"])
    assert found(pane, "narwhals") == []
    assert len(found(pane, "walruses label:work")) == 4
    stored = b"".join(path.read_bytes() for path in pane.home.glob("inboxes/*/mail.sqlite*"))
    assert b"walruses" in stored and b"narwhals" not in stored


def test_a_disconnect_leaves_the_import_and_it_can_be_adopted_again(pane, linked):
    pane.call("gmail_disconnect")
    assert_is_the_import_again(pane)
    assert load(pane, linked.export).added == 0
    pane.link(linked)
    pane.assert_mirrors(linked)
    assert (inboxes(pane), len(linked.fetched)) == ([("gmail", 5)], 1)


@pytest.mark.parametrize("step", [(Transaction, "remove"), (Bodies, "compact")])
def test_a_disconnect_that_a_crash_cut_short_is_finished_at_the_next_start(
    pane, linked, monkeypatch, step
):
    with monkeypatch.context() as patch:
        patch.setattr(*step, lambda *_: 1 / 0)
        assert pane.post("gmail_disconnect").status_code == 500
    pane.restart()
    pane.settle()
    assert_is_the_import_again(pane)


@pytest.mark.parametrize("trouble", [None, "revoked", "interrupted"])
def test_a_later_export_joins_the_linked_inbox_and_takes_gmails_labels(
    google, pane, linked, tmp_path, trouble
):
    later = takeout(linked, tmp_path / "later.mbox")
    [synced] = linked.fetched
    linked.modify(synced, remove=["INBOX"])
    pane.settle()
    if trouble == "revoked":
        google.revoke(ME)
        pane.settle()

    def progress(stage, done, _total):
        if trouble == "interrupted" and stage == "Importing" and done:
            raise InterruptedError

    with pytest.raises(InterruptedError) if trouble == "interrupted" else nullcontext():
        pane.service(Importer).run("me", [later], addresses=[ME], progress=progress)
    pane.link(linked) if trouble == "revoked" else pane.settle()
    pane.assert_mirrors(linked)
    pane.call("gmail_disconnect")
    assert inboxes(pane) == [("import", 5)]
