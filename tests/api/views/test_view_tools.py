from index.clock import DAY, HOUR
from tests.pane import ME, mail

ANSWER = {"in_reply_to": "<1@example.org>", "references": "<1@example.org>"}
NEWS = {"sender": "news@example.net", "list_unsubscribe": "<mailto:leave@example.net>"}


def conversation(pane, box):
    ids = [box.deliver(mail("Lunch", message_id="<1@example.org>", cc="cy@example.org"))]
    pane.clock.advance(60)
    ids.append(box.deliver(mail("Re: Lunch", sender="Bo <bo@example.org>", **ANSWER), ["INBOX"]))
    pane.settle()
    return ids


def test_a_row_stands_for_its_whole_thread_but_not_for_what_was_trashed(pane, box):
    first, second = conversation(pane, box)
    [row] = pane.call("inbox_view_threads", filter="all")["rows"]
    assert (row["messageId"], row["messageIds"], row["unread"]) == (second, [first, second], True)
    assert [person["name"] for person in row["people"]] == ["Bo", "Ana"]
    assert len(pane.call("inbox_view_threads", of="search", query="lunch")["rows"]) == 1

    box.modify(first, add=["TRASH"], remove=["INBOX"])
    pane.settle()
    [row] = pane.call("inbox_view_threads", filter="all")["rows"]
    assert (row["messageIds"], row["unread"], row["place"]) == ([second], False, "inbox")
    [row] = pane.call("inbox_view_threads", of="search", query="in:trash")["rows"]
    assert (row["messageIds"], row["place"]) == ([first], "trash")


def test_waiting_mail_names_whom_it_went_to(pane, box):
    box.deliver(mail("Quote?", sender=ME, to="Ana <ana@example.org>"), ["SENT"])
    pane.settle(4 * DAY)
    [row] = pane.call("inbox_view_threads", filter="waiting")["rows"]
    assert row["outgoing"] and row["people"] == [{"name": "Ana", "address": "ana@example.org"}]


def test_the_ranking_is_that_of_gmail_curate_inbox_page_by_page(pane, box):
    for number, text in enumerate(["Hi.", "Can you sign?", "Hi.", "Will you come?", "Hi."]):
        box.deliver(mail(f"Note {number}", text, sender=f"p{number}@example.org"))
        pane.clock.advance(HOUR)
    box.deliver(mail("Digest", **NEWS))
    pane.settle()
    pages = [pane.call("inbox_view_threads", of="ranking", offset=at, limit=3) for at in (0, 3)]
    ranked = [thread["thread_id"] for thread in pane.call("gmail_curate_inbox")["threads"]]
    assert [row["threadId"] for page in pages for row in page["rows"]] == ranked
    assert [(page["total"], page["nextOffset"]) for page in pages] == [(5, 3), (5, None)]
    assert pages[0]["counts"]["ranked"] == 5


def test_the_reader_gets_the_draft_apart_and_whom_to_answer(pane, box):
    first, second = conversation(pane, box)
    thread = {"inboxId": box.inbox_id, "threadId": box.message(first).thread_id}
    draft = pane.call("gmail_reply_to_thread", thread_id=thread["threadId"], body="Yes")
    reading = pane.call("inbox_view_thread", **thread)
    assert [one["messageId"] for one in reading["messages"]] == [first, second]
    assert reading["replies"]["reply"]["to"] == draft["to"]
    forward = pane.call("gmail_forward", message_id=second, to="bo@example.org")
    reading = pane.call("inbox_view_thread", **thread)
    assert reading["draftId"] == draft["draft_id"]
    assert [one["draftId"] for one in reading["otherDrafts"]] == [forward["draft_id"]]
    pane.refusal(404, "inbox_view_thread", user="other", **thread)


def test_archiving_a_sender_takes_only_its_own_newsletters(pane, box):
    box.deliver(mail("Issue", **NEWS))
    box.deliver(mail("Alike", **NEWS | {"sender": "tech.news@example.net"}))
    pane.settle()
    assert pane.call("inbox_view_archive_sender", address=" News@example.net")["changed"] == 1
    assert pane.subjects(filter="all") == ["Alike"]
    assert pane.call("inbox_view_archive_sender", address="news@example.net")["changed"] == 0


def test_the_focus_is_one_users_and_lapses(pane, box):
    thread_id = box.message(conversation(pane, box)[0]).thread_id
    assert not pane.call("gmail_get_focused_email")["focused"]
    pane.call("inbox_view_focus", threadId=thread_id)
    focused = pane.call("gmail_get_focused_email")
    assert (focused["thread_id"], focused["from_"]) == (thread_id, "Bo <bo@example.org>")
    assert [one["body_text"].strip() for one in focused["messages"]] == ["Hi there."] * 2
    assert not pane.call("gmail_get_focused_email", user="other")["focused"]
    pane.refusal(404, "inbox_view_focus", user="other", threadId=thread_id)
    pane.clock.advance(2 * HOUR)
    assert not pane.call("gmail_get_focused_email")["focused"]


def test_a_search_without_a_query_is_refused_by_name(pane, box):
    for given in ({}, {"query": None}, {"query": ""}, {"query": "  "}):
        refusal = pane.refusal(422, "inbox_view_threads", of="search", **given)
        assert "A search needs a query" in str(refusal)
