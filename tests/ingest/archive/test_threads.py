from itertools import permutations

import pytest

from tests.data import public_data

ANA = "ana@example.com"
MARCH_1 = 1709287200_000


def test_references_thread_in_any_order_and_across_missing_parents(letter, mbox, load):
    letters = [
        letter("root"),
        letter("child", day=2, References="<root@example.org>\n <lost@example.org>"),
        letter("cousin", day=3, In_Reply_To="<lost@example.org> (Bo's message)"),
    ]
    for order in permutations(letters):
        result = load(mbox(*order))
        assert {m.thread_id for m in result.mail} == {result.by_subject["root"].id}


def test_a_reply_without_references_joins_by_subject_and_people(letter, mbox, load):
    result = load(
        mbox(
            letter("Plan"),
            letter("plan", day=2, sender="cy@example.org"),
            letter("RE: AW:  Plan", day=3, sender=ANA, To="bo@example.org"),
            letter("Re: Plan", day=4, sender="di@example.org"),
            letter("Re: plan", Date="1 Dec 2024 10:00 +0000"),
        )
    )
    assert result.threads == 4
    assert result.by_subject["RE: AW:  Plan"].thread_id == result.by_subject["Plan"].id


def test_recurring_mail_is_not_one_thread(letter, mbox, load):
    assert load(mbox(*(letter("Daily report", day=n) for n in range(1, 9)))).threads == 8


@pytest.mark.parametrize("answer", ["Re: Report", "Report"])
def test_answering_recurring_mail_does_not_chain_it(answer, letter, mbox, load):
    letters = []
    for day in (1, 3, 5, 7):
        mine = {"sender": ANA, "To": "bo@example.org", "Subject": answer}
        letters += [
            letter(f"r{day}", day=day, Subject="Report"),
            letter(f"a{day}", day=day + 1, **mine),
        ]
    assert load(mbox(*letters)).threads == 4


def test_copies_merge_and_answer_to_either_message_id(letter, mbox, load):
    copy = letter("one", Message_ID="<copy@x>", Status="RO")
    result = load(mbox(letter("one"), copy, letter("two", day=2, In_Reply_To="<copy@x>")))
    assert (result.archive.count, result.threads) == (2, 1)
    assert result.labels["one"] == {"INBOX"}


def test_different_messages_that_share_a_message_id_are_both_kept(letter, mbox, load):
    long, short = mbox(letter("one", "Pay 100 to Bo")), mbox(letter("one", "Pay 5"))[:-1]
    assert len(load(long + short).mail) == len(load(long, short).mail) == 2
    for first, second in ((long, short), (short, long)):
        assert [m.replaces for m in load(second, after=load(first)).mail] == [False]


@pytest.mark.parametrize(("first", "second"), list(permutations(["mbox", "takeout", "eml"], 2)))
def test_the_same_mail_in_another_container_adds_nothing(first, second, letter, mbox, load):
    raw = letter("one", "Hi\nFrom now on")
    escaped = raw.replace(b"\nFrom now", b"\n>From now")
    forms = {
        "mbox": mbox(escaped),
        "takeout": mbox(escaped, takeout=True),
        "eml": raw.replace(b"\n", b"\r\n"),
    }
    assert load(forms[second], after=load(forms[first])).mail == []
    assert load(forms[first], forms[second]).archive.count == 1


@pytest.mark.parametrize("reply", [{"In_Reply_To": "<one@example.org>"}, {"Subject": "Re: one"}])
def test_new_mail_joins_known_threads(reply, letter, mbox, load):
    one, two = letter("one"), letter("two", day=2, **reply)
    for held, later in ((one, mbox(one, two)), (one, two), (two, one)):
        first = load(held)
        [new] = load(later, after=first).mail
        assert new.thread_id == first.mail[0].thread_id


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("Fri, 1 Mar 24 05:00 EST", MARCH_1),
        ("2024-03-01T11:00:00+01:00", MARCH_1),
        *(
            (f"Fri, 1 Mar 2024 {time}", MARCH_1)
            for time in (
                "11:00:00 CET",
                "19:00 JST",
                "18:00:00 GMT+08:00",
                "15:30:00 +05:30",
                "12:00:00 UTC+2",
                "21:00:00 AEDT",
                "11:00:00 +0100 (CET)",
            )
        ),
        *(
            (wrong, MARCH_1 + 60_000)
            for wrong in (
                "1 Mar 2024 13:00:00",
                "1 Mar 2024 15:30:00 IST",
                "3 Mar 2090 09:15 +0000",
                "1 Jan 1980 00:04 +0000",
                "1 Jan 2001 00:04 +0000",
                "1 Mar 124 10:00 +0000",
            )
        ),
        *((odd, MARCH_1 + 60_000) for odd in (None, "", "soon", "1 Jan 99999 00:00 +0000")),
    ],
)
def test_an_odd_date_falls_back_on_received(date, expected, letter, load):
    raw = letter("one", Date=date, Received="by mx;\n Fri, 1 Mar 2024 10:01:00 +0000")
    assert load(raw).mail[0].received_ms == expected


def test_the_separator_dates_mail_that_has_no_other_date(letter, mbox, load):
    assert load(mbox(letter("one", Date=None))).mail[0].received_ms == MARCH_1 - 3600_000


@pytest.mark.parametrize(
    ("name", "count", "sent", "owner"),
    [
        # Published as 1,906, which takes two messages with different recipients for one.
        ("mailboxes/enron-buy-r.mbox.gz", 1907, 575, ["rick.buy@enron.com"]),
        ("mailboxes/enron-lewis-a.mbox.gz", 1784, 62, ["andrew.lewis@enron.com"]),
        ("mailboxes/list-notmuch-lkml.mbox.gz", 228, 0, []),
        ("mailboxes/list-r-package-devel-2023-2025.mbox.gz", 2786, 0, []),
        ("takeout/got-your-back-takeout.mbox", 39, 0, ["me@u.jaylee.us"]),
        ("takeout/got-your-back-vault-export.mbox", 53, 0, ["me@u.jaylee.us"]),
    ],
)
def test_public_archives_have_their_published_counts(name, count, sent, owner, load):
    result = load(public_data(name), owner=())
    assert len(result.mail) == result.archive.count == count
    assert sum("SENT" in m.labels for m in result.mail) == sent
    assert result.archive.owner[:1] == owner


def test_a_later_migration_does_not_redate_mail_and_no_mail_is_from_the_future(letter, mbox, load):
    stamps = "by new; 9 Jun 2025 10:00 +0000\nReceived: by mx; 1 Mar 2024 10:01 +0000"
    moved = letter("moved", Received=f"{stamps}\nReceived: by relay; 1 Mar 2024 10:01 +0000")
    result = load(mbox(moved, letter("future", Date="3 Mar 2090 09:15 +0000"))).by_subject
    assert result["moved"].received_ms == MARCH_1
    assert result["future"].received_ms == MARCH_1 - 3_600_000  # The mbox separator's time.
