"""An invented operator would match nothing, and so, with a minus, everything."""

import api.tools  # noqa: F401
from api.tool import TOOLS
from tests.pane import mail


def test_every_tool_that_takes_a_query_refuses_an_invented_operator(pane, box):
    box.deliver(mail())
    pane.settle()
    needs = {"triage_messages": {"action": "archive"}, "inbox_view_threads": {"of": "search"}}
    needs["save_rule"] = {"name": "Tidy", "actions": ["archive"]}
    calls = [
        (name, needs.get(name, {}))
        for name in TOOLS
        if "query" in TOOLS[name].request.model_fields and name != "get_person"
    ]
    calls += [
        ("inbox_search", {"since_history_id": "1"}),
        ("inbox_view_threads", {"of": "ranking"}),
    ]
    for name, given in calls:
        refusal = pane.refusal(422, name, query="in:inbox -is:needs-reply", **given)
        assert "is:needs-reply" in refusal, name
    assert pane.subjects() == ["Hello"]


def test_a_mistyped_label_is_named_and_never_widens_a_change(pane, box):
    box.deliver(mail("Keep me"), labels=["INBOX", box.create_label("Keep")])
    pane.settle(600)
    assert pane.call("search_mailbox", query="-label:keep")["warnings"] == []
    assert pane.call("search_mailbox", query="-label:kep")["warnings"] == [
        "There is no label 'kep'."
    ]
    assert "Keep" in pane.refusal(404, "triage_messages", action="trash", query="-label:kep")
    assert pane.call("triage_messages", action="trash", query="label:kep")["changed"] == 0
    assert pane.subjects(filter="all") == ["Keep me"]
