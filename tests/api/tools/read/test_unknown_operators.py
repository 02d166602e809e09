"""An invented operator would match nothing, and so, with a minus, everything."""

import api.tools  # noqa: F401
from api.tool import TOOLS
from tests.pane import mail


def test_every_tool_that_takes_a_query_refuses_an_invented_operator(pane, box):
    box.deliver(mail())
    pane.settle()
    needs = {"triage_messages": {"action": "archive"}, "inbox_view_threads": {"of": "search"}}
    calls = [
        (name, needs.get(name, {})) for name in TOOLS if "query" in TOOLS[name].request.model_fields
    ]
    calls += [
        ("inbox_search", {"since_history_id": "1"}),
        ("inbox_view_threads", {"of": "ranking"}),
    ]
    for name, given in calls:
        refusal = pane.refusal(422, name, query="in:inbox -is:needs-reply", **given)
        assert "is:needs-reply" in refusal, name
    assert pane.subjects() == ["Hello"]
