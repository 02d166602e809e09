import pytest

from api.tool import TOOLS, json_size
from tests.pane import ME, mail

WROTE = "On Mon, 4 May 2026 at 09:15, Ana <ana@example.org> wrote:"


@pytest.fixture
def receive(pane, box):
    def receive(*mails, **options):
        for raw in mails:
            pane.clock.advance(60)
            box.deliver(raw, **options)
        pane.settle()

    return receive


def best(pane, query, **more):
    return pane.subjects("search_mailbox", query=query, sort="relevance", **more)


def test_a_question_finds_the_mail_that_has_most_of_its_rarer_words(pane, receive):
    receive(
        mail("Both", "We reserved the harbour office for the audit."),
        mail("One", "The audit is late."),
        mail("None", "What is it that you were going to do?"),
    )
    assert best(pane, "Which offices did we reserve for the audits?") == ["Both", "One"]
    assert pane.subjects("search_mailbox", query="reserve offices") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We are making copies.", "make copy"),
        ("Die Rechnungen und der Vertrag", "Rechnung"),
        ("Il est tard pour les réunions annulées", "réunion annuler"),
        ("Los contratos para que firmen", "contrato"),
        ("Я не знаю, что делать с новыми договорами и как", "новый договор"),
        ("明日の見積書を送ります", "見積書 会議"),
    ],
)
def test_words_match_by_stem_in_the_languages_of_the_mail(pane, receive, text, query):
    receive(mail("Wanted", text), mail("Other", "A universal makeup."))
    assert best(pane, query) == ["Wanted"]


def test_operators_phrases_and_exclusions_still_filter(pane, receive):
    receive(
        mail("Ana's", "The budget plan"),
        mail("Bo's", "The plan for a budget", sender="bo@example.org"),
    )
    receive(mail("Junk", "budget budget"), labels=["SPAM"])
    assert sorted(best(pane, "budgets zebra")) == ["Ana's", "Bo's"]
    assert best(pane, "budgets from:bo") == best(pane, 'zebra "plan for"') == ["Bo's"]
    assert best(pane, "budgets -from:bo") == best(pane, "from:ana") == ["Ana's"]
    assert best(pane, "budgets in:spam") == ["Junk"]


@pytest.mark.parametrize(
    "quote", [f"{WROTE}\n> {{}}", "-----Original Message-----\nFrom: Ana\n\n{}"]
)
def test_quoted_history_does_not_outrank_the_message_that_said_it(pane, receive, quote):
    said = "The gate code for the harbour is 4711."
    receive(mail("Said", said), mail("Quoted", f"Thanks!\n\n{quote.format(said)}"))
    assert best(pane, "harbour gate code") == ["Said", "Quoted"]


@pytest.mark.parametrize("filler", ["Some other matter. ", "Ünïcödé — “filler” ﬁ. "])
def test_the_passage_is_the_text_around_the_best_match(pane, receive, filler):
    receive(mail(text=f"A gate. {filler * 60}The gate code is 4711. {filler * 60}"))
    for how in ({"sort": "relevance"}, {"passages": True}):
        [row] = pane.call("search_mailbox", query="gate code", **how)["rows"]
        assert "The gate code is 4711." in row["passage"] and len(row["passage"]) < 250


def test_pages_of_several_inboxes_are_one_order(google, pane, box, receive):
    receive(*(mail(f"Home {n}", "budget " + "word " * n) for n in range(40)))
    work = google.add_mailbox("me@work.example")
    for n in range(30):
        work.deliver(mail(f"Work {n}", "budget " + "word " * n, to=work.address))
    pane.link(work)
    whole = best(pane, "budget", limit=50) + best(pane, "budget", limit=50, offset=50)
    assert [
        one for at in range(0, 70, 7) for one in best(pane, "budget", limit=7, offset=at)
    ] == whole
    assert len(set(whole)) == 70 and set(whole[:2]) == {"Home 0", "Work 0"}


def test_when_no_mail_has_all_the_words_the_nearest_is_offered_but_never_changed(pane, receive):
    receive(mail("Near", "The harbour office"))
    page = pane.call("search_mailbox", query="harbour invoices")
    assert (page["rows"], [row["subject"] for row in page["near"]]) == ([], ["Near"])
    assert pane.call("search_mailbox", query="harbour")["near"] == []
    assert pane.call("triage_messages", action="archive", query="harbour invoices")["changed"] == 0


@pytest.mark.parametrize("sort", ["date", "relevance"])
def test_grouped_by_thread_a_long_thread_is_one_row_of_a_full_page(pane, receive, sort):
    receive(*(mail(f"Other {n}", "plans") for n in range(3)))
    linked = {"in_reply_to": "<0@example.org>", "references": "<0@example.org>"}
    receive(mail("Long", "plans", message_id="<0@example.org>"))
    receive(*(mail("Re: Long", "plans", **linked) for _ in range(20)))
    ask = {"query": "plans", "group": "thread", "sort": sort, "limit": 3}
    first, second = (pane.call("search_mailbox", **ask, offset=offset) for offset in (0, 3))
    assert len({row["threadId"] for row in first["rows"] + second["rows"]}) == 4
    assert (len(first["rows"]), first["nextOffset"], second["nextOffset"]) == (3, 3, None)


def test_a_person_is_found_by_name_nickname_or_address_the_closest_first(pane, receive):
    robert, namesake = "Robert Lind <rl@firm.example>", "Robert Lind <boss@evil.example>"
    receive(*(mail("Offer", sender=namesake) for _ in range(3)))
    receive(mail("Notes", "Hi Bob,\nhere they are.", sender=ME, to=robert), labels=["SENT"])
    receive(
        mail("Date", "Mark the date.", sender=ME, to="Robert Lind <r@home.example>"),
        labels=["SENT"],
    )
    receive(mail("Contract", "Can you sign it?", sender=robert))

    def found(query):
        return [set(one["addresses"]) for one in pane.call("get_person", query=query)["people"]]

    assert (
        found("robert")
        == found("LIND, Robert")
        == [
            {"rl@firm.example", "r@home.example"},
            {"boss@evil.example"},
        ]
    )
    assert found("Bob") == found(" <RL@firm.example>") == [{"rl@firm.example"}]
    assert found("Mark") == found("me") == []
    person = pane.call("get_person", query="Robert")["people"][0]
    assert (person["name"], person["sent"], person["received"]) == ("Robert Lind", 2, 1)
    assert (
        person["open"][0]["subject"] == "Contract" and person["lastAt"] == person["open"][0]["date"]
    )
    pane.refusal(422, "get_person", query="?!")


def test_several_messages_share_a_results_size_fairly(pane, box):
    texts = ["Short.\n\n" + f"{WROTE}\n> Old", '"Long" line\n' * 9000, "語" * 50_000]
    ids = [box.deliver(mail(text=text, bcc="bo@example.org")) for text in texts]
    pane.settle()
    whole = pane.call("get_messages", messageIds=[*ids, "missing"])
    assert whole["messages"][0]["bcc"][0]["address"] == "bo@example.org"
    assert "missing" in whole["warnings"][0]
    tool = TOOLS["get_messages"]
    fitted = tool.fit(tool.request(messageIds=ids), tool.result(**whole), 40_000)
    short, *long = fitted.messages
    assert (short.text, short.next_text_offset) == ("Short.", None) and json_size(fitted) <= 40_000
    assert all(len(one.text) == one.next_text_offset > 13_000 for one in long)
