"""No tool hands a model text that a reader of the mail cannot see."""

import json

from msgspec.structs import replace

from api.tools.read.messages import text_of
from ingest.mime import parse_mail
from tests.api.access.people import over_mcp
from tests.pane import mail

HTML = (
    "<style>div.x span {display:none}</style><p title=SECRET>Seen.</p><p hidden>SECRET</p>"
    '<p style="color:#fff">SECRET</p><div class=x><span>SECRET</span></div><!-- SECRET -->'
)
TAGS = "".join(chr(0xE0000 + ord(letter)) for letter in "SECRET")
WALES = "\U0001f3f4\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"


def on_mcp(pane, tool, **arguments):
    result = over_mcp(pane, pane.key(), tool, **arguments).json()["result"]
    assert not result.get("isError"), result
    whole = json.dumps(result, ensure_ascii=False)
    assert "SECRET" not in whole and TAGS[0] not in whole, tool
    return result["structuredContent"]


def test_no_field_of_any_reading_tool_holds_hidden_text(pane, box):
    files = [
        (f"page{TAGS}.html", "text/html", HTML.encode()),
        ("a.txt", "text/plain", TAGS.encode()),
    ]
    sender = f"Ana{TAGS} <ana@example.org>"
    id = box.deliver(
        mail(f"Lunch{TAGS} {WALES}", "Seen. SECRET", sender=sender, html=HTML, files=files)
    )
    pane.settle()
    [row] = on_mcp(pane, "show_inbox")["rows"]
    assert (row["subject"], row["snippet"]) == (f"Lunch {WALES}", "Seen.")
    for tool in (
        "gmail_list_inbox",
        "gmail_curate_inbox",
        "inbox_search",
        "list_senders",
        "triage",
    ):
        on_mcp(pane, tool)
    for strip in (False, True):
        thread = on_mcp(pane, "gmail_get_thread", thread_id=id, strip_quoted_replies=strip)
        assert "<p>Seen.</p>" in thread["messages"][0]["body_html"]
    assert on_mcp(pane, "get_message", messageId=id)["text"] == "Seen."
    assert "Seen." in on_mcp(pane, "get_message_html", messageId=id)["html"]
    assert on_mcp(pane, "get_attachment", messageId=id, partId="1")["text"] == "Seen."
    on_mcp(pane, "get_attachment", messageId=id, partId="2")
    assert "Seen." in on_mcp(pane, "gmail_forward", message_id=id, to="bo@example.org")["quoted"]
    assert "Seen." in on_mcp(pane, "gmail_reply_to_thread", thread_id=id)["quoted"]
    on_mcp(pane, "gmail_list_drafts")
    assert HTML in pane.call("gmail_get_thread", thread_id=id)["messages"][0]["body_html"]


def test_text_that_was_stored_under_earlier_rules_is_read_anew():
    stored = replace(parse_mail(mail(html=HTML)), text="Seen. SECRET", text_rules=0)
    assert text_of(stored, without_quotes=False) == "Seen."
