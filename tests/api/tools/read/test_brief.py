import pytest

from index.clock import DAY, HOUR
from tests.data import public_data
from tests.pane import ME, mail
from tests.talk import Talk
from tests.workers.outbox.letters import act, later

SECTIONS = ("owed", "waiting", "promised", "due", "notices")


def sections(pane):
    brief = pane.call("get_brief")
    return {name for name in SECTIONS if brief[name]["total"]}


def only_row(pane, section):
    [row] = pane.call("get_brief")[section]["items"]
    return row


@pytest.fixture
def talk(pane, box):
    return Talk(pane, box)


def test_an_opened_request_is_owed_with_its_sentence_and_day_until_i_write(pane, talk):
    talk.they("Hello. We need your signature by tomorrow. Regards", labels=["INBOX"])
    row = only_row(pane, "owed")
    assert (row["from"]["name"], row["ask"]) == ("Ana", "We need your signature by tomorrow.")
    assert row["dueAt"][:10] == later(pane, DAY)[:10]
    talk.they("The hall has a new door.")
    assert only_row(pane, "owed")["messageId"] == talk.ids[0]
    talk.i("Signed.")
    assert sections(pane) == set()


@pytest.mark.parametrize(
    ("text", "headers", "is_owed"),
    [
        ("Thanks!", {}, False),
        ("Here are the notes. Any thoughts? No need to reply.", {}, False),
        ("Bo, can you send it?", {"cc": "Bo <bo@example.org>"}, False),
        ("Bo, can you send it?", {"to": f"Bo <bo@example.org>, Max <{ME}>"}, False),
        ("Bo, that is right.\nMax, can you send it?", {"to": f"Bo <bo@x.org>, Max <{ME}>"}, True),
        ("Can you send it?", {"to": "bo@example.org", "cc": ME}, False),
        ("Voisitko lähettää raportin minulle huomenna aamulla", {}, True),
        ("Στείλε μου την αναφορά αύριο", {}, True),
    ],
)
def test_only_what_is_asked_of_me_is_owed(pane, talk, text, headers, is_owed):
    talk.they(text, **headers)
    assert sections(pane) == ({"owed"} if is_owed else set())


def test_i_wait_for_what_i_asked_and_then_for_what_they_promised(pane, talk):
    talk.i("Could you send the figures?").i("Here is the form.")
    row = only_row(pane, "waiting")
    assert (row["to"][0]["name"], row["ask"]) == ("Ana", "Could you send the figures?")
    talk.they("I'll send them on Friday.").i("Thanks!")
    assert only_row(pane, "waiting")["note"] == "I'll send them on Friday."
    talk.they("Here they are.")
    assert sections(pane) == set()


def test_my_thanks_wait_for_nothing_and_my_promise_stands_until_i_write_again(pane, talk):
    talk.they("The report is out.").i("Thanks! I will read it and then I'll call you.")
    pane.settle(4 * DAY)
    assert (sections(pane), pane.subjects(filter="waiting")) == ({"promised"}, [])
    talk.i("It reads well.")
    assert sections(pane) == set()


def test_a_bounce_is_marked_as_one(pane, talk):
    talk.i("The keys are under the mat.")
    talk.they("Your message could not be delivered.", sender="mailer-daemon@example.org")
    row = only_row(pane, "waiting")
    assert (row["bounced"], row["messageId"]) == (True, talk.ids[0])


def test_a_notice_is_listed_only_if_it_wants_something(pane, box):
    Talk(pane, box, "Receipt").they("Thank you for your order.", sender="no-reply@shop.example")
    Talk(pane, box, "Your plan").they("Your payment failed.", sender="no-reply@shop.example")
    assert only_row(pane, "notices")["ask"] == "Your payment failed."
    assert sections(pane) == {"notices"}


def test_what_is_due_soon_comes_first_and_the_total_counts_the_rest(pane, box):
    Talk(pane, box, "Dated").they("Please sign it by tomorrow.", labels=["INBOX"])
    for number in range(3):
        Talk(pane, box, f"Other {number}").they("Can you tell me what you think?")
    owed = pane.call("get_brief", limit=2)["owed"]
    assert (owed["total"], [row["subject"] for row in owed["items"]]) == (4, ["Dated", "Other 2"])
    pane.settle(40 * DAY)
    assert pane.call("get_brief", limit=2)["owed"]["total"] == 4


@pytest.mark.parametrize("is_mine", [False, True])
def test_done_holds_in_every_list_until_a_new_message_and_can_be_undone(pane, box, talk, is_mine):
    talk.they("The plan is out.")
    (talk.i if is_mine else talk.they)("Does Friday suit?")
    pane.settle(4 * DAY)

    def listed():
        return sections(pane), pane.subjects(filter="waiting" if is_mine else "reply")

    before = listed()
    assert before == ({"waiting" if is_mine else "owed"}, ["Re: Plan"])
    done = pane.call("triage_messages", action="done", items=[{"messageId": talk.ids[0]}])
    assert listed() == (set(), [])
    pane.settle()
    pane.call("undo_view_action", undoId=done["undoId"])
    assert listed() == before
    act(pane, box, "done", talk.ids[1])
    talk.they("Or can you do Monday?")
    assert sections(pane) == {"owed"}


@pytest.mark.parametrize(
    ("bucket", "section"), [("needs_reply", "owed"), ("waiting_on", "waiting"), ("noise", None)]
)
def test_a_saved_verdict_holds_over_a_restart_until_a_new_message(pane, talk, bucket, section):
    talk.they("The plan is out." if section else "Does Friday suit?")
    thread_id = pane.call("show_inbox")["rows"][0]["threadId"]
    pane.call("inbox_save_curation", judgments=[{"thread_id": thread_id, "bucket": bucket}])
    for _ in range(2):
        assert sections(pane) == {section} - {None}
        assert bool(pane.call("gmail_curate_inbox")["threads"]) == bool(section)
        assert pane.call("inbox_get_curation")["coverage"]["curated"] == 1
        pane.restart()
    talk.they("Can you do Monday?")
    assert sections(pane) == {"owed"}


def test_a_thread_labelled_cold_outbound_is_ranked_once_i_have_answered(pane, box, talk):
    cold = pane.call("create_label", name="Cold Outbound")["id"]
    talk.they("Do you need chairs?", labels=["INBOX", cold])
    assert pane.call("gmail_curate_inbox")["threads"] == []
    talk.i("Yes, twelve.").they("Which colour?")
    assert len(pane.call("gmail_curate_inbox")["threads"]) == 1


def test_a_reaction_is_owed_nothing_and_a_contact_form_is(pane, box):
    def case(name, owner):
        return public_data(f"../cases/{name}").read_bytes().replace(owner, ME.encode())

    box.deliver(case("reaction-1.eml", b"noor.vale@gmail.com"), labels={"SENT"})
    box.deliver(case("reaction-2.eml", b"noor.vale@gmail.com"))
    box.deliver(case("contact-form.eml", b"me@firm.example"), labels={"SENT", "INBOX"})
    pane.settle()
    assert pane.subjects(filter="reply") == ["Website enquiry"]
    assert only_row(pane, "owed")["ask"] == "Do you deliver on Sundays?"


def test_search_knows_what_the_brief_knows(pane, box):
    Talk(pane, box, "Owed").they("Can you come?")
    Talk(pane, box, "Awaited").i("Can you come? I'll bring the cake.")
    Talk(pane, box, "News").they("Can you believe it?", list_unsubscribe="<https://x.example/u>")
    pane.call("update_triage_profile", vips=["ana@example.org"])
    found = {
        "is:owed": ["Owed"],
        "is:waiting": ["Awaited"],
        "is:promise": ["Awaited"],
        "is:asks -from:me": ["Owed"],
        "in:inbox -is:owed": ["News"],
        "is:vip is:asks": ["Owed"],
        "kind:automated": [],
    }
    for query, subjects in found.items():
        assert pane.subjects("search_mailbox", query=query) == subjects, query
    pane.settle(HOUR)
    assert "cannot share" in pane.refusal(422, "search_mailbox", query="is:owed OR has:drive")


def test_passing_an_ask_on_does_not_answer_it_and_get_person_finds_it_at_any_depth(pane, box, talk):
    talk.they("Can you approve it?").they("Thanks!").i("FYI", to="zed@example.org")
    for _ in range(70):
        box.deliver(mail("Other"))
    pane.settle()
    [ana] = pane.call("get_person", query="Ana")["people"]
    assert only_row(pane, "owed")["ask"] == ana["open"][0]["ask"] == "Can you approve it?"
