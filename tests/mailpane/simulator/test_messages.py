from types import SimpleNamespace

import pytest

from index.records import Label
from mailpane.simulator.wire import decode


def ids(page):
    return [message["id"] for message in page.get("messages", [])]


def test_the_profile_and_aliases_describe_the_mailbox(gmail, mailbox, letter):
    mailbox.deliver(letter())
    mailbox.pending_aliases.append("new@work.example")

    assert gmail("getProfile") == {
        "emailAddress": "ada@example.com",
        "messagesTotal": 1,
        "threadsTotal": 1,
        "historyId": str(mailbox.history_id),
    }
    listed = gmail("settings.sendAs.list")["sendAs"]
    assert [(entry["sendAsEmail"], entry.get("verificationStatus")) for entry in listed] == [
        ("ada@example.com", None),
        ("ada@work.example", "accepted"),
        ("new@work.example", "pending"),
    ]


def test_an_empty_list_has_no_messages_key(gmail):
    assert gmail("messages.list") == {"resultSizeEstimate": 0}


def test_paging_skips_and_repeats_nothing_when_mail_changes_between_pages(gmail, mailbox, letter):
    newest_first = [mailbox.deliver(letter()) for _ in range(5)][::-1]

    first = gmail("messages.list", maxResults=2)
    mailbox.delete(newest_first[1])
    mailbox.deliver(letter())
    rest = gmail("messages.list", pageToken=first["nextPageToken"])

    assert ids(first) + ids(rest) == newest_first
    assert "nextPageToken" not in rest


def test_labels_are_anded_and_trash_is_hidden_unless_asked_for(gmail, mailbox, letter):
    unread = mailbox.deliver(letter())
    mailbox.deliver(letter(), ["INBOX"])
    trashed = mailbox.deliver(letter(), ["TRASH", "UNREAD"])

    assert ids(gmail("messages.list", labelIds=["INBOX", "UNREAD"])) == [unread]
    assert ids(gmail("messages.list", labelIds=["UNREAD"])) == [unread]
    everywhere = gmail("messages.list", labelIds=["UNREAD"], includeSpamTrash=True)
    assert ids(everywhere) == [trashed, unread]


def test_loaded_mail_is_listed_without_being_made_and_leaves_no_history(gmail, mailbox, letter):
    made = []

    def raw():
        made.append(1)
        return letter()

    cursor = mailbox.history_id
    mail = (
        SimpleNamespace(id=f"{n:x}", thread_id="a", received_ms=n, labels=["L"], raw=raw, size=n)
        for n in range(1200)
    )
    mailbox.load(mail, labels=[Label("L", "Work", "user")])

    page = gmail("messages.list", labelIds=["L"], q="larger:10", maxResults=9999)
    assert ids(page) == [f"{n:x}" for n in range(1199, 699, -1)]
    assert not made
    assert gmail("history.list", startHistoryId=cursor) == {"historyId": str(cursor)}


def test_each_format_gives_its_own_fields(gmail, mailbox, letter):
    raw = letter("Grüße", "It's <b> & more")
    id = mailbox.deliver(raw, labels=[], received_ms=5)

    assert gmail("messages.get", id=id, format="minimal") == {
        "id": id,
        "threadId": id,
        "snippet": "It&#39;s &lt;b&gt; &amp; more",
        "sizeEstimate": len(raw),
        "historyId": str(mailbox.history_id),
        "internalDate": "5",
    }
    metadata = gmail("messages.get", id=id, format="metadata", metadataHeaders=["subject"])
    assert metadata["payload"]["headers"] == [{"name": "Subject", "value": "Grüße"}]
    assert not mailbox.fetched
    whole = gmail("messages.get", id=id, format="raw")
    assert decode(whole["raw"]) == raw
    assert "payload" not in whole
    assert mailbox.fetched == {id: 1}


def test_full_text_is_utf8_while_its_header_names_the_old_charset(gmail, mailbox):
    id = mailbox.deliver(
        b"Content-Type: text/plain; charset=koi8-r\n\n" + "Привет".encode("koi8-r")
    )

    payload = gmail("messages.get", id=id)["payload"]

    assert decode(payload["body"]["data"]).decode() == "Привет"
    assert "koi8-r" in payload["headers"][0]["value"]


def test_attachment_ids_differ_on_each_get_and_expire(gmail, refusal, mailbox, letter, clock):
    id = mailbox.deliver(letter(attachment=b"%PDF\xff"))
    first, second = (gmail("messages.get", id=id)["payload"]["parts"][1] for _ in range(2))
    token = first["body"]["attachmentId"]

    assert (first["partId"], first["filename"]) == ("1", "menü.pdf")
    assert token != second["body"]["attachmentId"]
    assert decode(gmail("messages.attachments.get", messageId=id, id=token)["data"]) == b"%PDF\xff"
    clock.advance(3600)
    assert refusal("messages.attachments.get", messageId=id, id=token)[0] == 400


def test_a_body_can_come_as_an_attachment(simulator, gmail, mailbox, letter):
    id = mailbox.deliver(letter(text="Hello"))
    simulator.faults.bodies_as_attachments = True

    token = gmail("messages.get", id=id)["payload"]["body"]["attachmentId"]

    assert decode(gmail("messages.attachments.get", messageId=id, id=token)["data"]) == b"Hello\r\n"


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"\xff\x00 not mail",
        b"Subject: =?nonsense?b?***?= \xe9\nContent-Type: text/plain; charset=\x00\n\n\xe9",
        b"Content-Type: multipart/mixed\n\nno boundary",
        b"Content-Type: message/rfc822\n\n" * 2000,
        b"Content-Type: message/rfc822\n\n" * 300,
    ],
    ids=["empty", "binary", "bad charsets", "no boundary", "very deep", "deep"],
)
def test_broken_mail_is_served_in_every_format(gmail, mailbox, raw):
    id = mailbox.deliver(raw)

    for format in ("minimal", "metadata", "full"):
        assert gmail("messages.get", id=id, format=format)["sizeEstimate"] == len(raw)
    assert decode(gmail("messages.get", id=id, format="raw")["raw"]) == raw


def test_fields_narrows_the_answer(gmail, mailbox, letter):
    id = mailbox.deliver(letter(attachment=b"x"))

    answer = gmail("messages.get", id=id, fields="id,payload(mimeType,parts/partId)")

    parts = [{"partId": "0"}, {"partId": "1"}]
    assert answer == {"id": id, "payload": {"mimeType": "multipart/mixed", "parts": parts}}


def test_untrash_does_not_restore_the_inbox(gmail, mailbox, letter):
    id = mailbox.deliver(letter())

    assert gmail("messages.trash", id=id)["labelIds"] == ["TRASH", "UNREAD"]
    assert gmail("messages.untrash", id=id)["labelIds"] == ["UNREAD"]


def test_inbox_spam_and_trash_displace_each_other(gmail, mailbox, letter):
    id = mailbox.deliver(letter(), ["INBOX"])

    for folder in ("SPAM", "TRASH", "INBOX"):
        changed = gmail("messages.modify", id=id, body={"addLabelIds": [folder]})
        assert changed["labelIds"] == [folder]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"addLabelIds": ["SENT"]},
        {"addLabelIds": ["STARRED", "Label_9"]},
        {"addLabelIds": ["SPAM", "TRASH"]},
        {"addLabelIds": ["UNREAD"], "removeLabelIds": ["UNREAD"]},
        {"addLabelIds": "STARRED"},
    ],
)
def test_a_bad_label_change_is_refused_whole(refusal, mailbox, letter, change):
    id = mailbox.deliver(letter())

    assert refusal("messages.modify", id=id, body=change)[0] == 400
    assert mailbox.labels(id) == {"INBOX", "UNREAD"}


def test_batch_modify_takes_a_thousand_ids_and_ignores_gone_ones(gmail, refusal, mailbox, letter):
    id = mailbox.deliver(letter())
    change = {"ids": [id, *map(str, range(999))], "removeLabelIds": ["INBOX"]}

    assert not gmail("messages.batchModify", body=change)
    assert mailbox.state() == {id: (id, frozenset({"UNREAD"}))}
    assert refusal("messages.batchModify", body=change | {"ids": [id] * 1001})[0] == 400


def test_a_reply_joins_a_thread_by_reference_and_subject(gmail, mailbox, letter):
    first = mailbox.deliver(letter("Plan", Message_ID="<plan@x>"))
    reply = mailbox.deliver(letter("RE: plan", References="<plan@x> <unknown@x>"))
    renamed = mailbox.deliver(letter("Other", In_Reply_To="<plan@x>"))
    unrelated = mailbox.deliver(letter("Plan"))

    assert ids(gmail("threads.get", id=first)) == [first, reply]
    pages = [gmail("threads.list", maxResults=2)]
    pages.append(gmail("threads.list", pageToken=pages[0]["nextPageToken"]))
    listed = [thread["id"] for page in pages for thread in page["threads"]]
    assert listed == [unrelated, renamed, first]


def test_a_label_put_on_a_thread_is_not_inherited_by_later_replies(gmail, mailbox, letter):
    first = mailbox.deliver(letter(), [])
    second = mailbox.deliver(letter(), [], thread_id=first)

    gmail("threads.modify", id=first, body={"addLabelIds": ["STARRED"]})
    later = mailbox.deliver(letter(), [], thread_id=first)

    assert [mailbox.labels(id) for id in (first, second, later)] == [
        {"STARRED"},
        {"STARRED"},
        set(),
    ]


def test_labels_are_created_renamed_counted_and_deleted(gmail, refusal, mailbox, letter):
    label = gmail("labels.create", body={"name": "Work"})["id"]
    id = mailbox.deliver(letter(), [label, "UNREAD"])

    assert refusal("labels.create", body={"name": "work"})[0] == 409
    assert refusal("labels.create", body={"name": "Inbox"})[0] == 400
    assert refusal("labels.delete", id="INBOX")[0] == 400
    gmail("labels.update", id=label, body={"name": "Jobs"})
    assert {"id": label, "name": "Jobs", "type": "user"} in gmail("labels.list")["labels"]
    assert gmail("labels.get", id=label)["messagesUnread"] == 1
    gmail("labels.delete", id=label)
    assert mailbox.labels(id) == {"UNREAD"}
    assert refusal("messages.list", labelIds=[label])[0] == 400


def test_one_user_cannot_read_another(simulator, refusal, letter):
    id = simulator.add_mailbox("bo@example.org").deliver(letter())

    assert refusal("messages.get", id=id)[0] == 404
    assert refusal("messages.get", id=id, userId="bo@example.org")[0] == 403
