from email import message_from_bytes

import pytest
from googleapiclient.errors import HttpError
from googleapiclient.http import MediaInMemoryUpload

from mailpane.simulator.wire import decode, encode


@pytest.fixture
def note(letter):
    usual = {"From": "ada@example.com", "To": "bo@example.org", "Date": "1 Jan 2026 10:00 +0000"}
    return lambda *content, **headers: letter(*content, **usual | headers)


def draft_of(raw, **fields):
    return {"message": {"raw": encode(raw), **fields}}


def test_a_draft_keeps_its_id_while_its_message_changes(gmail, mailbox, note):
    first = gmail("drafts.create", body=draft_of(note("One")))
    cursor, edited = mailbox.history_id, note("Two")

    second = gmail("drafts.update", id=first["id"], body=draft_of(edited))

    assert second["id"] == first["id"]
    assert mailbox.drafts == {first["id"]: second["message"]["id"]}
    assert decode(gmail("drafts.get", id=first["id"], format="raw")["message"]["raw"]) == edited
    added, deleted = gmail("history.list", startHistoryId=cursor)["history"]
    assert added["messagesAdded"][0]["message"] == second["message"]
    assert deleted["messagesDeleted"][0]["message"] == first["message"]


def test_drafts_made_outside_the_api_are_listed_until_discarded(gmail, mailbox, note):
    saved = mailbox.save_draft(note())
    delivered = mailbox.deliver(note(), ["DRAFT"])

    newest, oldest = gmail("drafts.list")["drafts"]

    assert (newest["message"]["id"], oldest["id"]) == (delivered, saved)
    gmail("drafts.delete", id=newest["id"])
    mailbox.discard_draft(saved)
    assert "drafts" not in gmail("drafts.list")
    assert mailbox.state() == {}


def test_sending_a_draft_deletes_it_and_makes_a_new_message(gmail, refusal, mailbox, note):
    raw = note()
    draft = gmail("drafts.create", body=draft_of(raw))

    sent = gmail("drafts.send", body={"id": draft["id"]})

    assert sent["id"] != draft["message"]["id"]
    assert mailbox.state() == {sent["id"]: (draft["message"]["threadId"], frozenset({"SENT"}))}
    assert refusal("drafts.send", body={"id": draft["id"]})[0] == 400
    assert mailbox.sent == [raw]
    mailbox.sent_drafts_resolve = False
    assert refusal("drafts.send", body={"id": draft["id"]})[0] == 404


def test_the_id_of_a_sent_draft_leads_to_the_sent_message(gmail, mailbox, note):
    id = mailbox.save_draft(note("One"))
    sent = mailbox.send_draft(id)
    found = gmail("drafts.get", id=id)["message"]
    assert (found["id"], found["labelIds"]) == (sent, ["SENT"])
    gmail("drafts.delete", id=id)
    assert sent not in mailbox.messages


def test_a_draft_can_be_edited_as_it_is_sent(gmail, mailbox, note):
    id, edited = mailbox.save_draft(note("One")), note("Two")

    gmail("drafts.send", body={"id": id} | draft_of(edited))

    assert (mailbox.sent, mailbox.drafts) == ([edited], {})


@pytest.mark.parametrize(
    "to",
    [None, "nobody", ", ".join(f"p{n}@x.test" for n in range(501))],
    ids=["none", "bad", "too many"],
)
def test_bad_recipients_are_refused_and_the_draft_stays(refusal, mailbox, note, to):
    id = mailbox.save_draft(note(To=to))

    assert refusal("drafts.send", body={"id": id})[0] == 400
    assert (mailbox.sent, list(mailbox.drafts)) == ([], [id])


def test_drafts_take_no_labels(refusal, mailbox, note):
    id = mailbox.draft(mailbox.save_draft(note())).id

    assert refusal("messages.modify", id=id, body={"addLabelIds": ["STARRED"]})[0] == 400


@pytest.mark.parametrize("missing", [None, "threadId", "In_Reply_To", "References", "Subject"])
def test_a_reply_needs_the_thread_id_both_headers_and_the_subject(
    gmail, mailbox, letter, note, missing
):
    thread = mailbox.deliver(letter("Plan", Message_ID="<plan@x>"))
    headers = {"In_Reply_To": "<plan@x>", "References": "<plan@x>", "Subject": "Re: Plan"}
    body = {"raw": encode(note(**headers | {missing or "Cc": None})), "threadId": thread}
    body.pop(missing, None)

    drafted = gmail("drafts.create", body={"message": body})["message"]
    sent = gmail("messages.send", body=body)

    assert [drafted["threadId"] == thread, sent["threadId"] == thread] == [missing is None] * 2


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("Ada <ADA@work.example>", "Ada <ADA@work.example>"),
        ("boss@example.com", "Ada Byron <ada@example.com>"),
        (None, "Ada Byron <ada@example.com>"),
    ],
)
def test_an_unlisted_from_becomes_the_primary(gmail, mailbox, note, written, sent):
    gmail("messages.send", body={"raw": encode(note(From=written))})

    assert message_from_bytes(mailbox.sent[0]).get_all("From") == [sent]


def test_the_message_id_can_be_replaced_on_send(gmail, mailbox, note):
    mailbox.replace_message_id = True

    mailbox.send_draft(mailbox.save_draft(note(Message_ID="<mine@x>")))

    assert len(message_from_bytes(mailbox.sent[0]).get_all("Message-ID")) == 1
    assert "messages" not in gmail("messages.list", q="rfc822msgid:mine@x")


@pytest.mark.parametrize(
    ("body", "options"),
    [(None, {}), ({"message": {}}, {}), ({"message": {}}, {"resumable": True, "chunksize": 1024})],
    ids=["simple", "multipart", "resumable"],
)
def test_each_kind_of_upload_keeps_the_bytes(gmail, mailbox, note, body, options):
    def uploading(raw):
        return {"body": body, "media_body": MediaInMemoryUpload(raw, "message/rfc822", **options)}

    first, second = note(attachment=b"a" * 3000), note(attachment=b"b" * 3000)

    id = gmail("drafts.create", **uploading(first))["id"]
    assert mailbox.raw(mailbox.drafts[id]) == first
    gmail("drafts.update", id=id, **uploading(second))
    assert mailbox.raw(mailbox.drafts[id]) == second
    gmail("messages.send", **uploading(first))
    assert mailbox.sent == [first]
    assert mailbox.units == 10 + 15 + 100


def test_googles_usual_transport_sends_twice_after_a_hang_up(simulator, gmail, mailbox, note):
    simulator.faults.hang_up("messages.send", after_effect=True)

    gmail("messages.send", body={"raw": encode(note())})

    assert len(mailbox.sent) == 2


def test_a_send_can_succeed_and_still_answer_with_an_error(simulator, refusal, mailbox, note):
    simulator.faults.fail("drafts.send", 503, after_effect=True)

    assert refusal("drafts.send", body={"id": mailbox.save_draft(note())})[0] == 503
    assert (len(mailbox.sent), mailbox.drafts) == (1, {})


def test_a_finished_resumable_upload_is_not_carried_out_again(simulator, service, mailbox, note):
    media = MediaInMemoryUpload(note(), "message/rfc822", resumable=True)
    request = service.users().messages().send(userId="me", media_body=media)
    simulator.faults.fail("messages.send", 503, after_effect=True)
    with pytest.raises(HttpError, match="503"):
        request.execute()

    assert request.execute()["labelIds"] == ["SENT"]
    assert len(mailbox.sent) == 1
