import json

from index.clock import HOUR
from tests.api.access.people import over_mcp
from tests.pane import mail


def test_this_email_is_the_one_in_the_callers_own_view_or_else_the_last_one_opened(pane, box):
    for subject in ("Lease", "Lunch"):
        box.deliver(mail(subject))
    pane.settle()
    threads = {row["subject"]: row["threadId"] for row in pane.call("list_messages")["rows"]}
    keys = pane.app.state.gate.keys
    laptop, phone, viewless = (keys.create("me", name)[0] for name in "abc")

    def show(key, subject=None):
        over_mcp(pane, key, "inbox_view_focus", threadId=threads.get(subject))

    def this_email(key):
        answer = json.loads(over_mcp(pane, key, "gmail_get_focused_email").text)
        return answer["result"]["structuredContent"]["subject"]

    show(laptop, "Lease")
    show(phone, "Lunch")
    assert [*map(this_email, (laptop, phone, viewless))] == ["Lease", "Lunch", "Lunch"]
    show(phone)
    assert this_email(laptop) == "Lease"
    pane.clock.advance(HOUR)
    assert this_email(laptop) is None
