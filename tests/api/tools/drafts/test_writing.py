"""Quotes, signatures, aliases and Markdown: what a draft holds beside its author's words."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.clock import HOUR
from ingest.compose import Letter, read_letter, write_letter
from ingest.compose.quoting import quoted
from ingest.compose.sections import Sections, joined, signature_of, split
from ingest.compose.words import typed_words
from ingest.mime import read_body
from tests.api.access.people import over_mcp
from tests.pane import ME, mail
from tests.workers.outbox.letters import (
    activity,
    addresses,
    compose,
    in_gmail,
    later,
    parsed,
    text_of,
    upload,
)
from workers.outbox.approvals import Approvals

CASES = Path(__file__).with_name("cases")
UPDATE = "gmail_update_draft"


def html_of(message):
    return message.get_body(["html"]).get_content()


def update(pane, draft, **changes):
    return pane.call(UPDATE, draft_id=draft["draft_id"], **changes)


def delivered(pane, box, raw, *labels, thread=None):
    id = box.deliver(raw, labels or ["INBOX"], thread)
    pane.settle(60)
    return id


@pytest.fixture
def case(google, pane):
    """Delivers files of `cases` as one thread, and returns its id."""
    box = google.add_mailbox("noor.vale@gmail.com", "Noor")
    pane.link(box)

    def deliver(*names):
        thread = None
        for name in names:
            raw = (CASES / f"{name}.eml").read_bytes()
            label = "SENT" if raw.startswith(b"From: noor") else "INBOX"
            id = delivered(pane, box, raw, label, thread=thread)
            thread = thread or id
        return thread

    return deliver


@pytest.fixture
def firm(google, pane):
    box = google.add_mailbox("me@firm.example", aliases=["noor@brand.example"])
    for entry in json.loads((CASES / "send-as.json").read_text())["sendAs"]:
        box.send_as[entry["sendAsEmail"]] = {"isDefault": False} | entry
    pane.link(box)
    return box


@pytest.mark.parametrize(
    ("names", "to_all", "to", "cc"),
    [
        (["follow-up-1", "follow-up-2"], True, "kim@firm.example", "mara@client.example"),
        (["follow-up-1", "follow-up-2"], False, "Mara Lind <mara@client.example>", None),
        (["reply-to-own-sent"], False, "ana@client.example", None),
        (["reply-to-own-sent"], True, "ana@client.example", "bo@client.example"),
        (["mail-followup-to"], True, "dev@lists.example, mara@client.example", None),
        (["mail-followup-to"], False, "Mara Lind <mara@client.example>", None),
    ],
)
def test_a_reply_goes_to_the_right_people(pane, case, names, to_all, to, cc):
    draft = pane.call("gmail_reply_to_thread", thread_id=case(*names), reply_all=to_all)
    assert (draft["to"], draft["cc"], draft["bcc"], draft["warnings"]) == (to, cc, None, [])


def test_an_address_that_cannot_be_written_to_is_named(pane, case):
    thread = case("reply-all-non-ascii-cc")
    draft = pane.call("gmail_reply_to_thread", thread_id=thread, reply_all=True)
    assert draft["cc"] == "bo@client.example" and "jürgen@client.example" in draft["warnings"][0]
    thread = case("reply-non-ascii-sender")
    assert "jürgen@client.example" in pane.refusal(422, "gmail_reply_to_thread", thread_id=thread)


def test_a_reply_quotes_the_original_apart_from_its_words(pane, case):
    thread = case("reply-no-quote")
    pane.call("update_triage_profile", timeZone="Asia/Tokyo")
    draft = pane.call("gmail_reply_to_thread", thread_id=thread, body="Yes.")
    assert draft["body"] == "Yes."
    assert draft["quoted"].endswith(
        " JST, Mara Lind <mara@client.example> wrote:\n> Is 480 EUR acceptable?"
    )
    assert update(pane, draft, body="No.")["quoted"] == draft["quoted"]
    sent = pane.call("gmail_send", draft_id=draft["draft_id"])["message_id"]
    assert pane.call("get_message", messageId=sent, stripQuoted=True)["text"].strip() == "No."
    assert "> Is 480" in pane.call("get_message", messageId=sent, stripQuoted=False)["text"]
    assert pane.call("gmail_reply_to_thread", thread_id=thread, quote=False)["quoted"] is None


def test_a_reply_after_my_forward_neither_follows_nor_quotes_it(pane, box):
    thread = delivered(pane, box, mail("Fee", "Is 480 fine?"))
    note = mail("Fwd: Fee", "Too much!", sender=ME, to="boss@example.org")
    delivered(pane, box, note, "SENT", thread=thread)
    for to_all in (False, True):
        draft = pane.call("gmail_reply_to_thread", thread_id=thread, reply_all=to_all)
        assert (draft["subject"], draft["to"]) == ("Re: Fee", "Ana <ana@example.org>")
        assert "Too much" not in draft["quoted"]


def test_an_earlier_message_can_be_answered(pane, box):
    first = delivered(pane, box, mail("Fee", "First", message_id="<1@x.org>"))
    delivered(pane, box, mail("Re: Fee", "Second", sender="bo@example.org"), thread=first)
    draft = pane.call("gmail_reply_to_thread", thread_id=first, message_id=first)
    assert draft["to"] == "Ana <ana@example.org>" and draft["quoted"].endswith("> First")
    assert in_gmail(box, draft)["in-reply-to"] == "<1@x.org>"
    other = delivered(pane, box, mail("Other"))
    pane.refusal(404, "gmail_reply_to_thread", thread_id=first, message_id=other)


def test_new_mail_is_from_the_default_alias_with_its_reply_to_and_signature(pane, firm):
    draft = compose(pane)
    assert (draft["body"], draft["signature"]) == ("Noon?", "Noor, Brand Ltd")
    pane.call("gmail_send", draft_id=draft["draft_id"])
    message = parsed(firm.sent[0])
    assert message["from"] == "Noor at Brand <noor@brand.example>"
    assert message["reply-to"] == "desk@brand.example"
    assert text_of(message) == "Noon?\n\n-- \nNoor, Brand Ltd"
    assert "<div>Noor, Brand Ltd</div>" in html_of(message)
    assert compose(pane, signature=False)["signature"] is None


def test_another_sender_brings_its_own_signature_and_undo_takes_that_back(pane, firm):
    draft = compose(pane)
    edited = update(pane, draft, **{"from": "ME@firm.example"})
    assert (edited["from"], edited["body"]) == ("Noor Vale <me@firm.example>", "Noon?")
    assert edited["signature"] == "Noor Vale, Firm Ltd"
    assert in_gmail(firm, draft)["reply-to"] is None
    pane.call("undo_view_action")
    assert pane.call("gmail_get_draft", draft_id=draft["draft_id"])["revision"] == draft["revision"]
    unsigned = compose(pane, signature=False)
    assert update(pane, unsigned, **{"from": "me@firm.example"})["signature"] is None
    stranger = {"draft_id": draft["draft_id"], "from": "ceo@firm.example"}
    assert "noor@brand.example" in pane.refusal(422, UPDATE, **stranger)


def test_from_picks_the_inbox(pane, box, firm):
    draft = compose(pane, **{"from": "Anyone <me@firm.example>"})
    assert in_gmail(firm, draft)["from"] == "Noor Vale <me@firm.example>"


def test_an_account_with_no_name_in_its_settings_signs_as_its_sent_mail_does(pane, google):
    box = google.add_mailbox(ME, "")
    pane.link(box)
    delivered(pane, box, mail(sender=f"Noor Vale <{ME}>", to="bo@example.org"), "SENT")
    delivered(pane, box, mail(sender=f"Forged <{ME}>"))
    assert compose(pane)["from"] == f"Noor Vale <{ME}>"


def test_markdown_is_formatted_and_read_back_as_it_was_written(pane, firm):
    source = (
        "**Plan**\n\n- [one](https://example.org/a)\n- <b hidden>two</b> ![x](https://x.example)"
    )
    draft = compose(pane, body=source, format="markdown")
    assert (draft["body"], draft["format"]) == (source, "markdown")
    html = html_of(in_gmail(firm, draft))
    assert "<strong>Plan</strong>" in html and '<li><a href="https://example.org/a">one' in html
    assert "<b hidden" not in html and "<img" not in html
    assert update(pane, draft, body="**Again**")["format"] == "markdown"
    assert update(pane, draft, format="text")["body"] == "**Again**"
    assert "**Again**" in html_of(in_gmail(firm, draft))


@pytest.mark.parametrize("rewrites", [False, True])
@pytest.mark.parametrize("tool", ["gmail_forward", "gmail_reply_to_thread"])
def test_pictures_and_tables_outlive_any_edit_of_the_body(pane, firm, tool, rewrites):
    firm.rewrites_drafts = rewrites
    original = parsed(mail("Fees", html='<table><tr><td>480</td></tr></table><img src="cid:logo">'))
    original.get_body(["html"]).add_related(b"\x89PNG logo", "image", "png", cid="<logo>")
    id = delivered(pane, firm, original.as_bytes())
    source = {"thread_id": id} if "reply" in tool else {}
    draft = pane.call(tool, message_id=id, to="bo@example.org", body="One", **source)
    for change in ({"body": None}, {"body": "**Two**", "format": "markdown"}, {"body": "Three"}):
        edited = update(pane, draft, **change)
        assert (edited["body"] or "").strip() == (change["body"] or "")
        assert edited["signature"].strip() == "Noor, Brand Ltd"
    message = in_gmail(firm, draft)
    html = html_of(message)
    assert "<td>480</td>" in html and html.count("Brand Ltd") == 1 and "One" not in html
    assert [p.get_content() for p in message.walk() if p["content-id"]] == [b"\x89PNG logo"]


def test_a_reply_that_was_written_in_gmail_keeps_its_signature_and_quote(pane, box):
    html = (
        '<div dir="ltr"><div>Fine.</div><br><span class="gmail_signature_prefix">-- </span><br>'
        '<div dir="ltr" class="gmail_signature">Noor</div></div><br><div class="gmail_quote x">'
        '<div>On Monday Ana &lt;<a href="mailto:a@x.org">a@x.org</a>&gt; wrote:<br></div>'
        '<blockquote class="gmail_quote">Lunch?</blockquote></div>'
    )
    text = "Fine.\n\n-- \nNoor\n\nOn Monday Ana <\na@x.org> wrote:\n> Lunch?"
    draft = pane.call(
        "gmail_get_draft", draft_id=box.save_draft(mail("Re: Lunch", text, html=html))
    )
    assert (draft["body"], draft["signature"]) == ("Fine.", "Noor")
    update(pane, draft, body="No.")
    assert text_of(in_gmail(box, draft)).strip() == text.replace("Fine.", "No.")


QUOTE = quoted(read_body(mail(text="-- \nAna")), "Monday")
PIECES = ["\n", "\n\n", "-- ", "--", "word", " ", "<br>", QUOTE.text, '<div class="gmail_quote">']


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
    st.sampled_from(["text", "markdown"]),
    st.sampled_from(["", "<b>Noor</b><br>--<br>Firm"]),
    st.sampled_from([QUOTE, signature_of("")]),
)
def test_words_that_look_like_a_signature_or_a_quote_stay_words(text, format, signature, quote):
    sections = Sections(typed_words(text, format), signature_of(signature), quote)
    assert split(read_letter(write_letter(joined(Letter(), sections), 0))) == sections


@pytest.mark.parametrize(
    ("tool", "change"),
    [(UPDATE, {"body": "One?"}), ("gmail_add_attachment", {"attachment": upload()})],
)
def test_an_edit_says_that_it_holds_a_scheduled_send(pane, box, tool, change):
    ref = {"draft_id": compose(pane)["draft_id"]}
    at = pane.call("gmail_send", send_at=later(pane, HOUR), **ref)["send_at"]
    for draft in (pane.call("gmail_get_draft", **ref), pane.call(UPDATE, body="Noon?", **ref)):
        assert (draft["state"], draft["send_at"], draft["warnings"]) == ("scheduled", at, [])
    [listed] = pane.call("gmail_list_drafts")["drafts"]
    assert (listed["state"], listed["send_at"]) == ("scheduled", at)
    edited = pane.call(tool, **ref, **change)
    assert edited["state"] == "held" and "will not be sent" in edited["warnings"][0]
    assert pane.call("gmail_get_draft", **ref)["send_at"] is None
    assert [one["state"] for one in pane.call("list_pending")["items"]] != ["scheduled"]
    assert "held" in [action["state"] for action in activity(pane)]
    pane.settle(2 * HOUR)
    assert box.sent == []


def test_a_scheduled_draft_that_was_edited_in_gmail_shows_as_held(pane, box):
    ref = {"draft_id": compose(pane)["draft_id"]}
    pane.call("gmail_send", send_at=later(pane, HOUR), **ref)
    box.save_draft(mail("Plan", "Other words"), draft_id=ref["draft_id"])
    draft = pane.call("gmail_get_draft", **ref)
    status = pane.call("gmail_composer_status", revision=draft["revision"], **ref)
    assert {(one["state"], one["send_at"]) for one in (draft, status)} == {("held", None)}


def test_a_send_from_the_composer_can_be_undone_for_ten_seconds(pane, box):
    ref = {"draft_id": compose(pane)["draft_id"]}
    undo_id = pane.call("gmail_send", from_view=True, **ref)["undo_id"]
    pane.settle(9)
    pane.call("undo_view_action", undoId=undo_id)
    pane.call("gmail_send", from_view=True, **ref)
    pane.settle(9)
    assert box.sent == []
    pane.settle(2)
    assert (len(box.sent), pane.call("gmail_composer_status", **ref)["state"]) == (1, "sent")


def test_my_own_send_is_not_refused_because_i_once_rejected_the_draft(pane, box):
    approvals, ref = pane.service(Approvals), {"draft_id": compose(pane)["draft_id"]}
    approvals.save_guards("me", needs_approval=True, allowed_recipients="")
    approvals.reject("me", pane.call("gmail_send", **ref)["undo_id"])
    assert pane.call("gmail_get_draft", **ref)["state"] == "rejected"
    approvals.save_guards("me", needs_approval=False, allowed_recipients="")
    pane.call("gmail_send", from_view=True, **ref)
    pane.settle(11)
    assert pane.call("gmail_send", **ref)["message_id"] and len(box.sent) == 1


def test_the_composer_saves_all_but_an_unfinished_address(pane, box):
    typed = '"Lee, Bo" <bo@example.org>, cy@, di@example.org'
    draft = compose(pane, to=typed, from_view=True)
    assert addresses(in_gmail(box, draft), "to") == ["bo@example.org", "di@example.org"]
    assert draft["editor"]["unfinished"] == {"to": ["cy@"]}


def test_the_composer_gets_a_long_draft_whole_and_cannot_hide_text(pane, box):
    ref = {"draft_id": compose(pane, body="word " * 40_000)["draft_id"]}
    answer = over_mcp(pane, pane.key(), "gmail_get_draft", from_view=True, **ref)
    assert len(answer.json()["result"]["structuredContent"]["body"]) == 200_000
    html = '<b style="display:none" onclick="x()">Hi</b><img src="https://example.org/x">'
    assert pane.call(UPDATE, html=html, from_view=True, **ref)["body"] == "Hi"
    assert html_of(in_gmail(box, ref)) == '<div dir="auto"><b>Hi</b></div>'
    assert "markdown" in pane.refusal(422, UPDATE, html=html, **ref)


def test_recipients_are_suggested_by_the_start_of_a_name_or_an_address(pane, box):
    for _ in range(3):
        delivered(pane, box, mail(sender="Roberta Stranger <rs@example.net>"))
    delivered(pane, box, mail(sender=ME, to="Robért Lind <bob@example.org>"), "SENT")

    def suggested(text):
        found = pane.call("gmail_composer_suggest", text=text)["people"]
        return [f"{one['name']} {one['address']}" for one in found]

    bob = "Robért Lind bob@example.org"
    assert suggested("rob") == [bob, "Roberta Stranger rs@example.net"]
    assert suggested("b") == suggested("Robert L") == suggested("bob@ex") == [bob]
    assert suggested("me@") == suggested('"*') == suggested("") == []
