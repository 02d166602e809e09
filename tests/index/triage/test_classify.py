from collections import defaultdict
from itertools import count

import pytest

from index.records import Flag, NewMail, kind_of
from index.store.bodies import Stored
from index.store.messages import new_message
from index.store.senders import Tally
from index.triage.classify import Classifier
from index.triage.profile import TriageSettings
from index.triage.ranking import reasons
from ingest.mime import parse_mail
from tests.pane import ME, mail

ANA = "ana@example.org"
LEAVE = {"list_unsubscribe": "<https://example.org/leave>"}
LIST = {"list_post": "<mailto:list@example.org>", "to": "list@example.org"}
_keys = count(1)


def theirs(subject="Plans", text="Here it is.", labels=("INBOX",), sender=ANA, **headers):
    parsed = parse_mail(mail(subject, text, sender=sender, **headers))
    return new_message(Stored(next(_keys), NewMail("id", "t", 0, frozenset(labels), parsed), False))


def mine(subject="Re: Plans", to=ANA, labels=("SENT",), **headers):
    return theirs(subject, "Does it suit?", labels=labels, sender=ME, to=to, **headers)


def judged(*thread, history=(), **view):
    """The verdicts of a thread, in a mailbox that also holds the threads of `history`."""
    judge, tallies = Classifier(TriageSettings(frozenset({ME}), **view)), defaultdict(Tally)
    for one in (list(thread), *history):
        judge.count(one, tallies)
    judge.classify(list(thread), lambda address: tallies[address].standing())
    return [message.verdict for message in thread]


def kind(*thread, **options):
    return kind_of(judged(*thread, **options)[-1].flags)


def marked(mark, *thread, **options):
    return [bool(verdict.flags & mark) for verdict in judged(*thread, **options)]


def why(*thread, **options):
    return reasons(judged(*thread, **options)[-1].terms, 0, 1e9)


def test_a_newsletter_is_one_unless_it_answers_me():
    assert kind(theirs(**LEAVE), history=[[mine()]]) == "newsletter"
    assert kind(mine("Help"), theirs("Re: Help", **LEAVE)) == "person"


def test_list_discussion_is_a_newsletter_unless_it_names_me_or_i_took_part():
    assert kind(theirs(**LIST), history=[[mine()]]) == "newsletter"
    assert kind(theirs(cc=ME, **LIST)) == "person"
    assert kind(mine(to="list@example.org"), theirs(**LIST)) == "person"


@pytest.mark.parametrize(
    ("sender", "label", "guess"),
    [
        ("news@example.org", "UNREAD", "newsletter"),
        ("orders@example.org", "UNREAD", "automated"),
        (ANA, "CATEGORY_PROMOTIONS", "newsletter"),
        (ANA, "CATEGORY_UPDATES", "automated"),
    ],
)
def test_writing_to_a_sender_overturns_a_guess(sender, label, guess):
    message = theirs(sender=sender, labels=["INBOX", label])
    assert kind(message) == guess
    assert kind(message, history=[[mine(to=sender)]]) == "person"


def test_a_shared_address_is_automated_once_it_has_written_often_and_unanswered():
    def history(times):
        return [[theirs(sender="info@example.org")] for _ in range(times)]

    assert kind(theirs(sender="info@example.org"), history=history(2)) == "person"
    assert kind(theirs(sender="info@example.org"), history=history(3)) == "automated"


def test_plain_mail_from_a_sender_of_newsletters_is_a_newsletter():
    assert kind(theirs(), history=[[theirs(**LEAVE)]]) == "person"
    assert kind(theirs(), history=[[theirs(**LEAVE)], [theirs(**LEAVE)]]) == "newsletter"


def test_the_most_exact_override_wins_and_a_vip_by_address_is_no_newsletter():
    kinds = {"@example.org": "newsletter", ANA: "automated"}
    assert kind(theirs(), sender_kinds=kinds) == "automated"
    assert kind(theirs(sender="bo@mail.example.org"), sender_kinds=kinds) == "newsletter"
    assert kind(theirs(**LEAVE), vips=frozenset({ANA})) == "person"
    assert kind(theirs(**LEAVE), vips=frozenset({"@example.org"})) == "newsletter"


def test_my_reply_settles_a_thread_until_they_write_again():
    assert marked(Flag.OWED, theirs(), theirs()) == [False, True]
    assert marked(Flag.OWED, theirs(), mine()) == [False, False]
    assert marked(Flag.OWED, theirs(), mine(), theirs()) == [False, False, True]
    assert marked(Flag.OWED, theirs(to="bo@example.org", cc=ME)) == [False]


def test_a_draft_or_an_auto_reply_neither_answers_nor_asks():
    assert marked(Flag.OWED, theirs(), mine(labels=["DRAFT"])) == [True, False]
    assert marked(Flag.OWED, theirs(), mine(auto_submitted="auto-replied")) == [True, False]
    assert marked(Flag.WAITING, mine(), theirs(auto_submitted="auto-replied")) == [True, False]


@pytest.mark.parametrize(
    ("subject", "to", "waits"),
    [
        ("Hello", "support@shop.example", True),
        ("Hello", f"no-reply@shop.example, {ANA}", True),
        ("Unsubscribe my colleague too?", ANA, True),
        ("Hello", "no-reply@shop.example", False),
        ("Hello", "cooks+unsubscribe@lists.example", False),
        ("Hello", "leave-81x@lists.example", False),
        ("Hello", "annual-leave@firm.example", True),
        ("unsubscribe", "u-81x@mailer.example", False),
        ("Note", ME, False),
    ],
)
def test_i_wait_only_for_people(subject, to, waits):
    assert marked(Flag.WAITING, mine(subject, to)) == [waits]


@pytest.mark.parametrize(
    ("to", "cc", "reason"),
    [
        (1, 0, "Only to you"),
        (1, 5, "To you, with others in Cc"),
        (2, 1, "To you and a few others"),
        (1, 12, "Sent to many people"),
    ],
)
def test_the_reasons_say_how_directly_i_am_addressed(to, cc, reason):
    people = [ME, *(f"p{n}@example.org" for n in range(20))]
    message = theirs(to=", ".join(people[:to]), cc=", ".join(people[to : to + cc]))
    assert why(message) == ["You haven't replied", "Starts a conversation", reason]


def test_each_unanswered_message_to_me_says_so_but_thanks_do_not():
    first, _ = judged(theirs(text="Can you come?"), theirs("Re: Plans"))
    assert reasons(first.terms, 0, 1e9)[:2] == ["You haven't replied", "Asks for your answer"]
    assert "You haven't replied" not in why(theirs(text="Thanks!"))
    assert "You haven't replied" not in why(theirs(labels=[]))


def test_a_reply_between_others_counts_less_unless_i_have_a_part_in_the_thread():
    def aside():
        return theirs("Re: Plans", "Which day?", to="bo@example.org", cc=ME)

    assert why(aside()) == ["Asks a question", "A reply between others"]
    assert why(theirs(), aside()) == ["You haven't replied", "Asks a question"]
    assert "A reply between others" not in why(mine(), aside())


def signals(*thread):
    return judged(*thread)[-1].signals


def test_a_question_counts_more_than_a_request_and_that_more_than_news_or_an_fyi():
    texts = ["Does Friday suit?", "Please book it.", "It is booked.", "FYI, it is booked."]
    question, request, news, fyi = (signals(theirs(text=text)) for text in texts)
    assert question > request > news > fyi


def test_an_answer_to_me_counts_more_than_the_start_of_a_conversation():
    assert signals(mine(), theirs("Re: Plans")) > signals(theirs()) > signals(theirs("Re: Plans"))
    assert "Starts a conversation" not in why(theirs(), theirs())


def test_a_greeting_counts_only_if_the_name_is_mine():
    me, bo = f"Kim Lee <{ME}>", "Bo <bo@example.org>"
    assert "Greets you by name" in why(theirs(text="Hi Kim,", to=f"{me}, {bo}"))
    assert "Greets you by name" not in why(theirs(text="Hi Bo,", to=f"{me}, {bo}"))
    assert "Greets you by name" not in why(theirs(text="Hi Bo,", to=f"{bo}, {me}"))


def test_personal_words_count_until_i_have_answered():
    assert "Written personally" in why(theirs(text="I booked it."))
    answered, _ = judged(theirs(text="I booked it."), mine())
    assert reasons(answered.terms, 0, 1e9) == ["You have written to them"]


def test_an_exchange_between_others_counts_less_as_it_goes_on_unless_i_owe_a_reply():
    def aside(**headers):
        return theirs("Re: Plans", to="bo@example.org", cc=ME, **headers)

    assert why(aside(), aside(auto_submitted="auto-replied"), aside()) == ["A reply between others"]
    assert why(aside(), aside(), aside()) == ["A long exchange between others"]
    assert why(theirs(), aside(), aside()) == ["You haven't replied"]


def test_a_senders_history_gives_reasons_that_agree_with_each_other():
    ignored = [[theirs()] for _ in range(8)]
    assert "You rarely answer this sender" in why(theirs(), history=ignored)
    assert "You rarely answer this sender" not in why(theirs(), history=[*ignored, [mine()]])
    answered = why(theirs(), history=[[theirs(), mine()] for _ in range(5)])
    assert {"You usually answer this sender", "You often write to them"} < set(answered)
