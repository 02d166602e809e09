import pytest

from benchmarks import asks
from index.records import Nature, Trait
from ingest.mime import parse_mail
from tests.data import public_data
from tests.pane import mail
from workers.mail.times import moment

WEDNESDAY = "Wed, 04 Mar 2026 23:30:00 -0800"


def read(text, subject="Re: Plans", **headers):
    return parse_mail(mail(subject, text, date=WEDNESDAY, **headers)).envelope


@pytest.mark.parametrize(
    "ask",
    [
        "We need the signed lease before the move.",
        "Send the slides to Bo.",
        "did you get the keys",
        "Please see the attached contract and sign it by Friday.",
        "Feel free to edit the draft, but I need your approval.",
        "Ho riservato un tavolo per venerdì, potresti confermare?",
        "This email is confidential, so can you approve it yourself?",
        "Please review it, and let me know if you have any questions.",
        "I was wondering if the room is free.",
        "Kannst du mir die Zahlen schicken",
        "Peux-tu relire le contrat",
        "Necesito que firmes el contrato.",
        "Пришлите, пожалуйста, счёт.",
        "請求書をお送りください。",
    ],
)
def test_the_sentence_that_asks_is_picked_out(ask):
    assert read(f"Hi,\nThe move is on.\n{ask}\nAna").ask == ask


@pytest.mark.parametrize(
    "text",
    [
        "Hi! How are you? The move is on.",
        "Please find the lease attached. Feel free to call me.",
        "If you need anything else, just let me know.",
        "For more information, please contact Bo.",
        "Review of the year: all went well.",
        "That is all we need.",
        "Invoice paid yesterday via bank transfer",
        "Train delayed again, hopefully arriving around nine",
        "Done.\nThis is confidential. If you are not the intended recipient, please delete it.",
        "Anbei der Vertrag. Bei Fragen melden Sie sich bitte.",
    ],
)
def test_courtesies_and_small_print_ask_nothing(text):
    assert not read(text).traits & (Trait.ASKS | Trait.UNKNOWN_LANGUAGE)


def test_mail_to_many_must_ask_directly():
    many = ", ".join(f"p{number}@example.org" for number in range(30))
    assert not read("Please use the side door. Why? The hall is shut.", to=many).ask
    assert read("Let me know if you can come.", to=many).ask


@pytest.mark.parametrize(
    ("text", "promises"),
    [
        ("I'll send it tonight.", True),
        ("Will do.", True),
        ("Ich schicke es dir morgen.", True),
        ("I will be on holiday.", False),
        ("I will not send it.", False),
        ("I'll send a copy if you want.", False),
    ],
)
def test_a_promise_commits_to_a_deed(text, promises):
    assert (Trait.PROMISES in read(text).traits) == promises


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("by tomorrow", "2026-03-05"),
        ("by Wednesday", "2026-03-11"),
        ("on Monday, or by Friday", "2026-03-06"),
        ("by Friday, March 20th", "2026-03-20"),
        ("bis zum 9. April", "2026-04-09"),
        ("by 13.3.", "2026-03-13"),
        ("by 3/13", "2026-03-13"),
        ("by the end of the month", "2026-03-31"),
        ("before 2027-01-15", "2027-01-15"),
        ("by January 15, 2028", "2028-01-15"),
        ("the day after tomorrow", "2026-03-06"),
        ("with the August 28 minutes", None),
        ("with section 3.10. filled in", None),
        ("by 2/30", None),
        ("as discussed on Monday", None),
        ("with Friday's figures", None),
    ],
)
def test_the_day_is_counted_from_the_authors_own_date(words, day):
    due = read(f"Please send it {words}").due
    assert (f"{moment(due):%Y-%m-%d}" if due else None) == day


NOTICE = """Dear Customer,
Please be advised of planned work in our network.
Reference: PW-204817
Start: 2026-03-09 01:00 UTC
End: 2026-03-09 05:00 UTC
Expected impact: up to 20 minutes
"""


@pytest.mark.parametrize(
    ("sender", "text", "is_a_persons"),
    [
        ("noc@carrier.example", NOTICE, False),
        ("fibre@carrier.example", NOTICE, False),
        ("rfo.maintenance@carrier.example", "The link will be down on Monday.", False),
        ("ana@carrier.example", "I moved the scheduled maintenance to Monday.", True),
        ("ana@carrier.example", "Menu: soup\nTime: 7\nPlace: mine\nBring: bread", True),
    ],
)
def test_a_filled_in_service_notice_is_not_a_persons_mail(sender, text, is_a_persons):
    assert (read(text, "Work on 9 March", sender=sender).nature == Nature.PERSON) == is_a_persons


def test_asks_are_found_in_the_public_sample_that_the_rules_were_written_on():
    precision, recall, _ = asks.of_first(public_data("asks").parent, "wants", Trait.ASKS)
    assert precision >= 0.85 and recall >= 0.8


def test_only_the_start_of_a_subject_is_read():
    assert not read("Hi", "Plans " * 200 + "can you come?").ask
