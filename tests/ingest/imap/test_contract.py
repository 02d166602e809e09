"""What every provider must do, through the tools. `make test-cyrus` runs it on Cyrus.

Each test is a story of several steps, since a node and an account take longer than any step.
"""

import base64
from datetime import UTC, datetime

import pytest

from index.clock import HOUR
from tests.imap_servers import ROLES, Announced, every_server, subject_of
from tests.pane import ME, mail

pytestmark = every_server("gmail")


class GmailAccount:
    """The simulator's mailbox, with the interface of `OtherClient`."""

    def __init__(self, google):
        self.address, self.box = ME, google.add_mailbox(ME, "Me")

    def _id(self, subject):
        return next(id for id in self.box.messages if subject_of(self.box.raw(id)) == subject)

    def make(self, folder):
        known = {name: id for id, name in self.box.label_names.items()} | ROLES
        return known.get(folder) or self.box.create_label(folder)

    def deliver(self, raw, folder="INBOX", flags=()):
        labels = [] if folder == "Archive" else [self.make(folder)]
        self.box.deliver(raw, labels + ["UNREAD"] * ("\\Seen" not in flags))

    def flag(self, subject, flag, on=True):
        label, on = ("UNREAD", not on) if flag == "\\Seen" else ("STARRED", on)
        self.box.modify(self._id(subject), **{"add" if on else "remove": [label]})

    def move(self, subject, target):
        self.box.modify(self._id(subject), [self.make(target)], ["INBOX"])

    def delete(self, subject):
        self.box.delete(self._id(subject))

    def labels(self):
        box, names = self.box, self.box.label_names
        return {subject_of(box.raw(id)): {names[x] for x in box.labels(id)} for id in box.messages}

    def drafts(self):
        return [self.box.draft(id).raw() for id in self.box.drafts]

    def left(self):
        return list(map(subject_of, self.box.sent))


@pytest.fixture
def server(request, kind, google):
    return GmailAccount(google) if kind == "gmail" else request.getfixturevalue("account")


def connect(pane, server):
    pane.link(server.box) if isinstance(server, GmailAccount) else pane.connect(server)


def test_mail_is_synced_read_and_followed_through_another_clients_changes(pane, server):
    me, file = server.address, ("plan.bin", "application/octet-stream", bytes(range(256)))
    server.deliver(mail("Plan", "Can you check the plan?", to=me, message_id="<a@x>", files=[file]))
    answer = mail("Re: Plan", sender=me, to="ana@example.org", references="<a@x>")
    server.deliver(answer, "Sent", ["\\Seen"])
    server.deliver(mail("Grüße", "Pelicans nest here.", to=me), "Work", ["\\Seen"])
    server.deliver(mail("Old", to=me), "Archive", ["\\Seen"])
    before = server.labels()
    pane.clock.advance(10)
    connect(pane, server)
    feed = Announced(pane)

    assert pane.labels(server) == server.labels() == before
    assert before == {
        "Plan": {"INBOX", "UNREAD"},
        "Re: Plan": {"SENT"},
        "Grüße": {"Work"},
        "Old": set(),
    }
    [inbox] = pane.call("list_inboxes")["inboxes"]
    assert inbox["state"] == "ready"
    found = pane.call("search_mailbox", query="label:work pelicans")
    assert found["complete"] and [row["subject"] for row in found["rows"]] == ["Grüße"]
    ids = pane.ids(server)
    plan = pane.call("get_message", messageId=ids["Plan"])
    thread = pane.call("gmail_get_thread", thread_id=plan["threadId"])["messages"]
    assert len(thread) == 2
    named = {"message_id": ids["Plan"], "attachment_id": plan["attachments"][0]["partId"]}

    server.move("Plan", "Work")
    assert base64.b64decode(pane.call("gmail_get_attachment", **named)["data_base64"]) == file[2]
    server.flag("Grüße", "\\Flagged")
    server.flag("Re: Plan", "\\Seen", on=False)
    server.delete("Old")
    pane.clock.advance(10)
    pane.call("save_rule", name="Stars", query="subject:new", actions=["star"])
    pane.clock.advance(10)
    server.deliver(mail("New", to=me))
    pane.settle(HOUR)
    pane.settle()

    pane.assert_equals(server)
    assert "STARRED" in server.labels()["New"]
    assert pane.ids(server).items() - ids.items() == {("New", pane.ids(server)["New"])}
    assert pane.subjects(filter="needs") == feed.subjects == ["New"]


def test_every_change_reaches_the_server_and_can_be_undone(pane, server):
    server.deliver(mail("One"))
    server.deliver(mail("Filed"), "Work", ["\\Seen"])
    server.deliver(mail("Mine", sender=server.address), "Sent", ["\\Seen"])
    connect(pane, server)
    start, ids = server.labels(), pane.ids(server)
    changes = [
        ("archive", {}, {"UNREAD"}),
        ("read", {}, {"INBOX"}),
        ("star", {}, {"INBOX", "UNREAD", "STARRED"}),
        ("label", {"labelIds": ["work"]}, {"INBOX", "UNREAD", "Work"}),
        ("spam", {}, {"SPAM", "UNREAD"}),
        ("trash", {}, {"TRASH", "UNREAD"}),
    ]
    for action, arguments, expected in changes:
        undo_id = pane.triage(server, action, *start, **arguments)["undoId"]
        pane.settle()
        assert server.labels()["One"] == expected
        pane.assert_equals(server)

        assert pane.call("undo_view_action", undoId=undo_id)["conflicts"] == []
        pane.settle()
        assert server.labels() == pane.labels(server) == start, action
    assert pane.ids(server) == ids


def test_snoozed_mail_comes_back_and_a_thread_can_be_marked_done(pane, server):
    server.deliver(mail("Later"))
    connect(pane, server)
    until = datetime.fromtimestamp(pane.clock() + HOUR, UTC).isoformat()

    pane.triage(server, "snooze", "Later", until=until)
    pane.settle()
    assert "INBOX" not in server.labels()["Later"]
    pane.settle(HOUR)
    assert server.labels()["Later"] == {"INBOX", "UNREAD"}

    thread_id = pane.call("show_inbox")["rows"][0]["threadId"]
    pane.call("gmail_mark_thread_done", thread_id=thread_id)
    pane.settle()
    assert server.labels()["Later"] == {"INBOX", "UNREAD", "MCP/Done"}
    pane.call("gmail_unmark_thread_done", thread_id=thread_id)
    pane.settle()
    assert server.labels() == pane.labels(server) == {"Later": {"INBOX", "UNREAD"}}


def test_a_change_to_mail_that_is_gone_fails_and_says_so(pane, server):
    server.deliver(mail("Gone"))
    connect(pane, server)
    pane.triage(server, "archive", "Gone")
    server.delete("Gone")
    pane.settle()

    assert "no longer has" in " ".join(pane.call("show_inbox")["warnings"])
    assert pane.labels(server) == server.labels() == {}


def test_a_draft_keeps_its_id_through_edits_and_is_sent_once(pane, server):
    server.deliver(mail("Lunch", "Noon?", to=server.address))
    connect(pane, server)
    thread_id = pane.call("show_inbox")["rows"][0]["threadId"]
    draft_id = pane.call("gmail_reply_to_thread", thread_id=thread_id, body="Yes 1")["draft_id"]
    other = pane.call("gmail_compose", to="bo@example.org", subject="Scrap", body="x")["draft_id"]

    for body in ("Yes 2", "Yes 3"):
        assert pane.call("gmail_update_draft", draft_id=draft_id, body=body)["draft_id"] == draft_id
    pane.call("gmail_discard_draft", draft_id=other)
    [saved], [listed] = server.drafts(), pane.call("gmail_list_drafts")["drafts"]
    assert b"Yes 3" in saved and (listed["draft_id"], listed["thread_id"]) == (draft_id, thread_id)

    sent = pane.call("gmail_send", draft_id=draft_id)
    assert pane.call("gmail_send", draft_id=draft_id)["message_id"] == sent["message_id"]
    assert sent["thread_id"] == thread_id
    assert "Yes 3" in pane.call("get_message", messageId=sent["message_id"])["text"]
    pane.settle(HOUR)
    assert server.left() == ["Re: Lunch"] and server.drafts() == []
    assert server.labels()["Re: Lunch"] == {"SENT"}
    pane.assert_equals(server)
