import pytest

NOON = 1_768_507_200  # 15 January 2026, 12:00 Pacific
DAY = 86_400


@pytest.fixture
def names(mailbox, letter):
    project = mailbox.create_label("Work/Big Plan")
    mail = {
        "lunch": (letter("Lunch", "Noon at the café?", Message_ID="<l@x>"), ["INBOX", "UNREAD"]),
        "budget": (letter("Budget plan", "See file", b"x" * 5000, From="cy@corp.test"), [project]),
        "reply": (letter("Re: Lunch", "Plan: noon", From="ada@example.com", To="bo@x"), ["SENT"]),
        "junk": (letter("Free lunch"), ["SPAM"]),
    }
    return {
        mailbox.deliver(raw, labels, received_ms=(NOON + number * DAY) * 1000): name
        for number, (name, (raw, labels)) in enumerate(mail.items())
    }


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("LUNCH", "lunch reply"),
        ("lun", ""),
        ("café", "lunch"),
        ('"noon at"', "lunch"),
        ('"at noon"', ""),
        ("noon budget OR plan", "reply"),
        ("{budget café}", "lunch budget"),
        ("lunch -in:sent", "lunch"),
        ("-(lunch noon)", "budget"),
        ("from:corp", "budget"),
        ("from:me", "reply"),
        ("from:(cy OR bo@example.org)", "lunch budget"),
        ("to:bo", "reply"),
        ("subject:plan", "budget"),
        ("is:unread", "lunch"),
        ("is:read", "budget reply"),
        ("label:work-big-plan", "budget"),
        ("has:userlabels", "budget"),
        ("has:attachment filename:pdf", "budget"),
        ("larger:5K", "budget"),
        ("smaller:5000", "lunch reply"),
        ("in:spam", "junk"),
        ("-in:trash lunch", "lunch reply"),
        ("in:anywhere lunch", "lunch reply junk"),
        ("rfc822msgid:<l@x>", "lunch"),
        (f"after:{NOON + DAY}", "budget reply"),
        (f"before:{NOON + DAY}", "lunch"),
        ("after:2026/01/16 before:01/17/2026", "budget"),
        ("older_than:1m budget", "budget"),
        ("newer_than:1m", ""),
        ("(budget", "budget"),
    ],
)
def test_a_query_finds_what_gmail_is_documented_to(gmail, names, q, expected):
    found = gmail("messages.list", q=q).get("messages", [])

    assert [names[message["id"]] for message in reversed(found)] == expected.split()


def test_a_long_query_arrives_as_a_post(gmail, names):
    q = " OR ".join([*(f"word{number}" for number in range(300)), "budget"])

    assert [names[found["id"]] for found in gmail("messages.list", q=q)["messages"]] == ["budget"]


def test_endless_nesting_is_refused(refusal):
    assert refusal("messages.list", q="(" * 500)[0] == 400
