import re

from tests.pane import ME, mail
from tests.workers.outbox.letters import (
    addresses,
    compose,
    files_in,
    in_gmail,
    parsed,
    text_of,
    upload,
)


def sent(pane, box, draft):
    result = pane.call("gmail_send", draft_id=draft["draft_id"])
    return parsed(box.raw(result["message_id"]))


def reply(pane, box, raw, **more):
    thread = box.deliver(raw)
    pane.settle()
    return sent(pane, box, pane.call("gmail_reply_to_thread", thread_id=thread, **more))


def test_headers_in_any_script_leave_as_ascii_and_read_the_same(pane, box):
    subject = ("Отчёт за май 🎉 " * 8).strip()
    message = sent(pane, box, compose(pane, "Zoë Müller <z@example.com>", subject))
    assert box.sent[0].isascii() and b"<z@example.com>" in box.sent[0]
    assert (message["subject"], message["to"].addresses[0].display_name) == (subject, "Zoë Müller")


def test_a_long_paragraph_is_not_chopped_when_gmail_sends_the_draft(pane, box):
    paragraph = " ".join(["seventy"] * 35)
    box.send_draft(compose(pane, body=paragraph)["draft_id"])
    message = parsed(box.sent[0])
    assert text_of(message) == paragraph
    assert paragraph in message.get_body(["html"]).get_content()


def test_a_draft_given_only_a_thread_joins_it(pane, box):
    thread = box.deliver(mail("Fee", message_id="<b@example.com>", references="<a@example.com>"))
    pane.settle()
    drafts = [
        compose(pane, subject="", in_reply_to_thread_id=thread),
        pane.call("gmail_reply_to_thread", thread_id=thread),
    ]
    for draft in drafts:
        message = in_gmail(box, draft)
        assert (message["subject"], message["in-reply-to"]) == ("Re: Fee", "<b@example.com>")
        assert message["references"].split() == ["<a@example.com>", "<b@example.com>"]
    assert pane.call("gmail_send", draft_id=drafts[1]["draft_id"])["thread_id"] == thread
    assert pane.subjects(filter="reply") == []


def test_reply_to_does_not_cancel_reply_all(pane, box):
    more = {"reply_to": "desk@example.org", "cc": "c@example.org"}
    raw = mail(sender="a@example.org", to=f"{ME}, b@example.org", **more)
    message = reply(pane, box, raw, reply_all=True, cc="new@example.org, C@example.org")
    assert addresses(message, "to") == ["desk@example.org", "b@example.org"]
    assert [one.lower() for one in addresses(message, "cc")] == ["c@example.org", "new@example.org"]
    message = reply(pane, box, raw)
    assert (addresses(message, "to"), addresses(message, "cc")) == (["desk@example.org"], [])


def test_a_reply_leaves_from_the_alias_that_was_written_to(pane, box):
    for raw in (
        mail(to="Sales@example.com", cc=ME),
        mail(to="ana@example.org", delivered_to="sales@example.com"),
    ):
        message = reply(pane, box, raw, reply_all=True)
        assert addresses(message, "from") == ["sales@example.com"]
        assert addresses(message, "to") + addresses(message, "cc") == ["ana@example.org"]


def test_with_several_inboxes_mail_leaves_from_the_right_one(pane, box, google):
    work = google.add_mailbox("work@example.com")
    pane.link(work)
    new = {"to": "bo@example.org", "subject": "Plan", "body": ""}
    assert "work@example.com" in pane.refusal(400, "gmail_compose", **new)
    assert addresses(reply(pane, work, mail(to=work.address)), "from") == [work.address]
    draft = pane.call("gmail_compose", inbox="SALES@example.com", **new)
    assert addresses(in_gmail(box, draft), "from") == ["sales@example.com"]
    assert (len(work.sent), box.sent) == (1, [])


def test_a_forward_keeps_files_and_pictures_also_after_an_edit(pane, box):
    original = parsed(mail("Invoice", html='<img src="cid:logo">'))
    original.get_body(["html"]).add_related(b"\x89PNG logo", "image", "png", cid="<logo>")
    original.add_attachment(b"%PDF due", "application", "pdf", filename="invoice.pdf")
    id = box.deliver(original.as_bytes())
    pane.settle()
    draft = pane.call("gmail_forward", message_id=id, to="bo@example.org", body="See below.")
    pane.call("gmail_update_draft", draft_id=draft["draft_id"], cc="cy@example.org")
    message = sent(pane, box, draft)
    [related] = [part for part in message.walk() if part.get_content_subtype() == "related"]
    [logo] = [part for part in related.walk() if part["content-id"] == "<logo>"]
    assert (logo.get_content(), files_in(message)) == (
        b"\x89PNG logo",
        {"invoice.pdf": b"%PDF due"},
    )
    assert message["subject"] == "Fwd: Invoice"
    assert re.fullmatch(r"(?s)See below\..*ana@example.org.*", text_of(message))


def test_addresses_are_taken_as_typed_and_a_bad_one_is_named(pane, box):
    draft = compose(pane, " Lee, Bo <bo@example.org> ;cy@EXAMPLE.org;\n", cc=" ")
    assert addresses(in_gmail(box, draft), "to") == ["bo@example.org", "cy@example.org"]
    fault = pane.refusal(422, "gmail_compose", to="bo@example.org, cy@", subject="", body="")
    assert "'cy@'" in fault


def test_no_argument_can_add_a_header(pane, box):
    extra = "\r\nBcc: di@example.net"
    draft = compose(pane, body=extra, attachments=[upload(f"a{extra}")])
    new = {"to": "bo@example.org", "subject": "Plan", "body": ""}
    for field in ("to", "cc", "bcc", "subject"):
        change = {field: f"bo@example.org{extra}"}
        pane.refusal(422, "gmail_compose", **new | change)
        pane.refusal(422, "gmail_update_draft", draft_id=draft["draft_id"], **change)
    pane.refusal(422, "gmail_compose", attachments=[upload(mime_type=f"a/b{extra}")], **new)
    assert list(box.drafts) == [draft["draft_id"]]
    assert all(part["bcc"] is None for part in in_gmail(box, draft).walk())


def test_a_file_that_is_not_base64_is_named(pane, box):
    file = upload() | {"data_base64": "not base64!"}
    new = {"to": "", "subject": "", "body": "", "attachments": [file]}
    assert "plan.png" in pane.refusal(422, "gmail_compose", **new)
