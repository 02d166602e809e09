import pytest

from benchmarks import kinds as benchmark
from index.records import Address, Nature, Trait
from ingest.kinds import Offer, unsubscribe_offer
from ingest.mime import parse_mail
from tests.data import public_data

LEAVE = "List-Unsubscribe: <https://x.example/leave>"
FOOTER = "You are receiving this as a customer. Unsubscribe. Privacy policy. All rights reserved."
CALENDAR = "Content-Type: text/calendar; method=REQUEST"
CLIENT = "Message-ID: <abc@mail.gmail.com>"
GROUP = (
    "List-ID: <team.firm.example>",
    "List-Post: <mailto:team@firm.example>",
    "Precedence: list",
    "X-Google-Group-Id: 12",
    "List-Unsubscribe: <mailto:googlegroups-manage+12+unsubscribe@googlegroups.com>",
)


def mail(sender="Ann Lee <ann@x.example>", subject="Plans", *headers, text="Hello"):
    lines = [f"From: {sender}", "To: Bo <bo@me.example>", f"Subject: {subject}", *headers]
    return parse_mail("\n".join([*lines, "", text]).encode())


def nature(*args, **kwargs):
    return mail(*args, **kwargs).envelope.nature


@pytest.mark.parametrize(
    "local",
    [
        "noreply",
        "No_Reply",
        "do-not-reply",
        "shop.donotreply",
        "ne-pas-repondre",
        "nicht.antworten",
    ],
)
def test_a_no_reply_address_is_automated_in_any_spelling(local):
    assert nature(f"{local}@x.example") is Nature.AUTOMATED


@pytest.mark.parametrize(
    "address",
    [
        "k.christoffersen@x.example",
        "g.newsom@x.example",
        "jane.root@x.example",
        "jane+newsletters@x.example",
        "jane@email.uni.example",
        "jane@jane.example",
        "12345678@qq.example",
    ],
)
def test_a_name_that_looks_like_a_role_is_still_a_person(address):
    assert nature(address) is Nature.PERSON


@pytest.mark.parametrize(
    "message",
    [
        ("ann@x.example", "Re: Plans", "Auto-Submitted: auto-replied"),
        ("ann@x.example", "Automatische Antwort: Plans"),
        ("MAILER-DAEMON", "Hm"),
        ("postmaster@x.example", "Delivery failed"),
        ("ann@x.example", "Read: Plans", "Content-Type: message/disposition-notification"),
        ("ann@x.example", "Accepted: Lunch", "Content-Type: text/calendar"),
        ("ann@x.example", "Lunch", "Content-Type: text/calendar; method=REPLY"),
    ],
)
def test_bounces_auto_replies_and_answers_to_invitations_are_machine_replies(message):
    assert nature(*message) is Nature.MACHINE_REPLY


@pytest.mark.parametrize(
    "message",
    [
        ("ann@x.example", "Out of office on Friday"),
        ("ann@x.example", "Accepted: our paper!"),
        ("ann@x.example", "Plans", "Auto-Submitted: no"),
        ("ann@x.example", "Invitation: Lunch", CALENDAR, "Auto-Submitted: auto-generated"),
        ("no-reply@forms.example", "New enquiry", "Reply-To: Cy <cy@home.example>"),
        ("orders@shop.example", "Re: My order", CLIENT),
        ("ann@x.example", "Plans", "X-SES-Outgoing: 1", "Feedback-ID: 1"),
    ],
)
def test_people_are_not_hidden(message):
    assert nature(*message) is Nature.PERSON


def test_a_form_that_replies_to_its_own_desk_is_automated():
    assert nature("no-reply@x.example", "Hi", "Reply-To: help@y.example") is Nature.AUTOMATED


def test_a_person_who_forwards_a_newsletter_is_a_person():
    copy = f"---------- Forwarded message ---------\nFrom: news@x.example\n\n{FOOTER}"
    assert nature(text=FOOTER) is Nature.LIKELY_NEWSLETTER
    assert nature("ann@x.example", "Fwd: Sale", text=FOOTER) is Nature.PERSON
    assert nature("ann@x.example", "Look", text=copy) is Nature.PERSON


def test_a_firms_signature_does_not_make_a_newsletter():
    text = "The draft is ready.\nAnn\nPrivacy policy. All rights reserved. Click here to book."
    assert nature("ann@x.example", "Draft", CLIENT, text=text) is Nature.PERSON


def test_a_shared_address_alone_is_only_doubtful():
    assert nature("info@joiner.example", "Your shelves") is Nature.DOUBTFUL


@pytest.mark.parametrize(
    "subject", ["Your receipt from Acme", "Payment failed", "Ihre Bestellung 12", "Colis expédié"]
)
def test_a_notice_is_automated_although_it_offers_to_unsubscribe(subject):
    assert nature("hello@shop.example", subject, LEAVE, text=FOOTER) is Nature.AUTOMATED


@pytest.mark.parametrize(
    "message",
    [
        ("hello@shop.example", "Free delivery all week", LEAVE),
        ("Ann <ann@substack.com>", "On receipts", LEAVE, "List-Post: <https://x.example/p/1>"),
        ("ann@x.example", "Spring", "X-Campaign-ID: 1"),
    ],
)
def test_mail_to_an_audience_is_a_newsletter(message):
    assert nature(*message) is Nature.NEWSLETTER


def test_a_list_post_is_discussion_but_a_code_hosts_notification_is_automated():
    listed = (LEAVE, "List-Post: <mailto:reply+abc@reply.x.example>")
    assert nature("ann@x.example", "Re: Bug", *listed) is Nature.DISCUSSION
    assert nature("Ann <notifications@github.com>", "Re: Bug", *listed) is Nature.AUTOMATED


def test_a_vendor_writing_through_a_team_address_is_the_sender_and_the_group_is_not_left():
    relayed = mail(
        "\"'Acme' via Team\" <team@firm.example>",
        "Spring sale",
        "X-Original-From: Acme <news@acme.example>",
        *GROUP,
    )
    assert relayed.envelope.sender == Address("Acme", "news@acme.example")
    assert relayed.envelope.nature is Nature.LIKELY_NEWSLETTER
    assert unsubscribe_offer(relayed.body) is None
    assert Trait.CAN_UNSUBSCRIBE not in relayed.envelope.traits


def test_a_customer_writing_to_a_team_address_is_a_person():
    text = (
        "My lamp is broken.\n\n-- \nYou received this message because you are subscribed to the"
        ' Google Groups "Team" group.\nTo unsubscribe from this group, send an email.'
    )
    assert nature("cy@home.example", "Lamp", *GROUP, text=text) is Nature.PERSON


def test_an_original_sender_is_not_believed_without_a_group():
    forged = mail("cy@x.example", "Hi", "X-Original-From: boss@firm.example")
    assert forged.envelope.sender.address == "cy@x.example"


def test_one_click_needs_its_header_and_https():
    def offer(*headers):
        return unsubscribe_offer(mail("a@x.example", "Hi", *headers).body)

    post = "List-Unsubscribe-Post: List-Unsubscribe=One-Click"
    both = "List-Unsubscribe: <mailto:u@x.example?subject=stop>, <https://x.example/\n u>"
    url = "https://x.example/u"
    assert offer(both, post) == Offer(url, url, "mailto:u@x.example?subject=stop")
    assert offer(both).one_click_url == ""
    assert offer("List-Unsubscribe: http://x.example", post) == Offer("", "http://x.example", "")
    assert offer("List-Unsubscribe: <javascript:go()>") is offer() is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Does Friday suit?", Trait.ASKS | Trait.WANTS_ANSWER),
        ("Let us know by Friday.", Trait.ASKS | Trait.WANTS_ANSWER),
        ("I booked it.", Trait.FIRST_PERSON),
        ("FYI, it is booked.", Trait.PASSES_ON),
        ("FYI. Please pay it.", Trait.ASKS),
        ("Thanks. Please send the keys.", Trait.ASKS),
        ("Bitte schick mir den Vertrag.", Trait.ASKS | Trait.FIRST_PERSON),
        ("Vous venez demain ?", Trait.ASKS | Trait.WANTS_ANSWER),
        ("ご確認ください。", Trait.ASKS),
        ("It is at https://x.example/?a and ready.", 0),
        ("Please find it attached. Let me know if you have any questions.", Trait.FIRST_PERSON),
        ("Friday.\n\nOn Mon, 3 Jun 2024, Bo wrote:\n> Which day?", 0),
        ("Thanks, Bo!\n\nAnn\n\n> Could you check?", Trait.CLOSES | Trait.GREETS),
        ("Vielen Dank!\n\nVon meinem iPhone gesendet", Trait.CLOSES),
        ("ありがとうございます。", Trait.CLOSES),
        ("Thanks, but the total is wrong.", 0),
        ("Thanks. Wrong file.", 0),
    ],
)
def test_asking_and_closing_are_read_from_the_authors_own_words(text, expected):
    traits = mail("Ann <a@x.example>", "Re: When?", text=text).envelope.traits
    assert traits == Trait.IS_REPLY | expected


@pytest.mark.parametrize(
    ("subject", "expected"),
    [("AW: Plan", Trait.IS_REPLY), ("[Cooks] WG: Plan", Trait.IS_FORWARD), ("Recipe: soup", 0)],
)
def test_subjects_tell_replies_from_forwards(subject, expected):
    assert mail("a@x.example", subject).envelope.traits & ~Trait.PASSES_ON == expected


@pytest.mark.parametrize(
    ("subject", "note", "passes_on"),
    [
        ("Fwd: Plan", "", True),
        ("Plan", "See below.", True),
        ("Re: Plan", "See below.", False),
        ("Fwd: Plan", "Is this right?", False),
        ("Is this right?", "FYI", False),
        ("Fwd: Plan", "The dates below are wrong. " * 10, False),
    ],
)
def test_a_forward_is_only_passed_on_if_it_adds_little_and_asks_nothing(subject, note, passes_on):
    text = f"{note}\n\n---------- Forwarded message ---------\nCan you come?"
    traits = mail("a@x.example", subject, text=text).envelope.traits
    assert (Trait.PASSES_ON in traits) == passes_on


@pytest.mark.parametrize(
    ("to", "text", "greets"),
    [
        ("Mark Roe <mr@y.example>", "Hi Mark,\nIt is booked.", True),
        ('"Roe, Mark" <mr@y.example>', "Dear Mr. Roe:", True),
        ("mark.roe7@y.example", "mark - it is booked", True),
        ("Zoë <z@y.example>", "Hallo Zoë\nEs ist gebucht.", True),
        ("Mark Roe <mr@y.example>", "Mark the date.", False),
        ("Mark Roe <mr@y.example>", "It is booked.\nMark", False),
        ("hello@y.example", "Hello,", False),
        ("Bo <bo@y.example>, Mark <mr@y.example>", "Hi Mark,", False),
    ],
)
def test_a_greeting_names_the_first_recipient(to, text, greets):
    raw = f"From: a@x.example\nTo: {to}\nContent-Type: text/plain; charset=utf-8\n\n{text}"
    assert (Trait.GREETS in parse_mail(raw.encode()).envelope.traits) == greets


@pytest.mark.parametrize(
    "name", [name for name, truth in benchmark.ARCHIVES.items() if truth in benchmark.TARGETS]
)
def test_each_set_of_public_mail_is_sorted_within_its_target(name):
    assert not benchmark.archive_row(public_data("kinds").parent, name).misses_target()


def test_a_list_that_takes_the_replies_itself_is_not_the_author():
    def sender(reply_to):
        headers = ("List-Id: <cooks.x.example>", "X-Mailman-Version: 2", f"Reply-To: {reply_to}")
        return mail("Ann via Cooks <cooks@x.example>", "Soup", *headers).envelope.sender

    assert sender("Ann <ann@y.example>") == Address("Ann", "ann@y.example")
    assert sender("All cooks <Cooks@x.example>") == Address("Ann via Cooks", "cooks@x.example")


@pytest.mark.parametrize("subject", ["Expenses ready for approval", "Account 12 is past due"])
def test_a_notice_from_an_updates_address_is_not_a_newsletter(subject):
    assert nature("updates@firm.example", subject) is Nature.LIKELY_AUTOMATED
