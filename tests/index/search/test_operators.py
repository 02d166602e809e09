import pytest

from tests.index.search.shelf import NOW, at
from tests.pane import mail

SHOWN = "report invoice lunch digest answer"


@pytest.fixture(scope="module")
def mailbox(shared_shelf):
    shared_shelf.add(
        report=(
            mail(
                "Quarterly report",
                "The red fox counted seven green apples today.",
                sender="Ana Ruiz <ana.ruiz@firm.example>",
                cc="Bo <bo@example.org>",
                message_id="<Q1+x@firm.example>",
                files=[("Q1 figures.pdf", "application/pdf", bytes(30_000))],
            ),
            ["INBOX", "UNREAD", "IMPORTANT", "L1", "CATEGORY_PERSONAL"],
            at("2026-03-30T09:00"),
        ),
        invoice=(
            mail(
                "Invoice 2041",
                "Green tea, red apples. Total: $1,250.00",
                sender="billing@shop.example",
                to="sales@example.com",
                delivered_to="alias@forward.example",
            ),
            ["L2", "STARRED", "CATEGORY_UPDATES"],
            at("2026-02-28T13:00"),
        ),
        lunch=(
            mail(
                "Re: Lunch - Friday?",
                "See https://maps.example/place?id=7 at 12:30",
                sender="Bo <bo@example.org>",
                to="mary.me@example.com",
            ),
            ["INBOX", "L3"],
            at("2025-12-31T23:30"),
        ),
        digest=(
            mail("Digest", "Fox news", list_id="Weekly <news.example.com>"),
            ["INBOX", "CATEGORY_PROMOTIONS"],
            at("2025-03-01T00:00"),
        ),
        answer=(
            mail("Re: report", "Thanks", sender="me@example.com", to="ana.ruiz@firm.example",
                 bcc="boss@firm.example"),
            ["SENT"],
            NOW - 60,
        ),
        junk=(mail("Fox prize"), ["SPAM"], NOW),
        binned=(mail("Old fox"), ["TRASH"], NOW),
    )  # fmt: skip
    return shared_shelf


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("fox", "report digest"),
        ("FOX apples", "report"),
        ("appl", ""),
        ("apple", ""),
        ("ruiz", "report answer"),
        ("figures", "report"),
        ('"green apples"', "report"),
        ("“red apples”", "invoice"),
        ("+fox", "report digest"),
        ("$1,250.00", "invoice"),
        ("12:30", "lunch"),
        ("https://maps.example/place?id=7", "lunch"),
        ("Re: Lunch - Friday?", "lunch"),
        ("from:ana.ruiz@firm.example", "report"),
        ("FROM:Firm.Example", "report"),
        ("from:@firm.example", "report"),
        ("from:<bo@example.org>", "lunch"),
        ('from:"Ana Ruiz"', "report"),
        ("from: bo", "lunch"),
        ("from:me", "answer"),
        ("to:me", "report invoice digest"),
        ("to:bo", "report"),
        ("to:boss", "answer"),
        ("cc:bo", "report"),
        ("cc:me", ""),
        ("bcc:boss@firm.example", "answer"),
        ("subject:report", "report answer"),
        ("subject:fox", ""),
        ("subject:(report quarterly)", "report"),
        ("subject:(report -quarterly)", "answer"),
        ("from:(bo OR billing)", "lunch invoice"),
        ("from:{bo billing}", "lunch invoice"),
        ("label:work-big-deals", "report"),
        ('label:"Work/Big Deals"', "report"),
        ("label:work", ""),
        ("label:recus", "invoice"),
        ("label:c++", "lunch"),
        ("label:c#", ""),
        ("label:inbox", "report lunch digest"),
        ("category:updates", "invoice"),
        ("category:Promotions", "digest"),
        ("category:primary", "report lunch"),
        ("filename:pdf", "report"),
        ('filename:"q1 figures.pdf"', "report"),
        ("filename:fox", ""),
        ("list:news.example.com", "digest"),
        ("list:shop.example", ""),
        ("deliveredto:alias@forward.example", "invoice"),
        ("rfc822msgid:<Q1+x@firm.example>", "report"),
        ("rfc822msgid:q1+x@firm.example", "report"),
        ("rfc822msgid:x@firm.example", ""),
        ("size:30000", "report"),
        ("larger:30K", "report"),
        ("larger:0.5M", ""),
        ("smaller:10kb", "invoice lunch digest answer"),
        ("has:attachment", "report"),
        ("has:userlabels", "report invoice lunch"),
        ("has:nouserlabels", "digest answer"),
        ("is:unread", "report"),
        ("is:read", "invoice lunch digest answer"),
        ("is:starred", "invoice"),
        ("is:important", "report"),
        ("in:sent", "answer"),
        ("in:archive", "invoice answer"),
        ("fox in:anywhere", "report digest junk binned"),
        ("in:spam", "junk"),
        ("fox in:trash", "binned"),
        ("-in:spam", SHOWN),
        ("after:2026/02/28", "report invoice answer"),
        ("after:02/28/2026 before:2026-3-30", "invoice"),
        ("before:2025/03/01", ""),
        ("after:2025/03/01 before:2025/03/02", "digest"),
        (f"after:{NOW - 60:.0f}", "answer"),
        (f"before:{NOW - 60:.0f}", "report invoice lunch digest"),
        ("newer_than:2d", "report answer"),
        ("newer_than:1m", "report invoice answer"),
        ("older_than:1m", "lunch digest"),
        ("older_than:1y", "digest"),
        ("older_than:999999y", ""),
        ("red AROUND 1 counted", "report"),
        ("counted AROUND 1 red", "report"),
        ("red AROUND 3 apples", "invoice"),
        ("red AROUND 4 apples", "report invoice"),
        ("fox OR tea", "report digest invoice"),
        ("fox or tea", ""),
        ("fox AND apples", "report"),
        ("apples fox OR news", "report"),
        ("(apples fox) OR news", "report digest"),
        ("{tea lunch}", "invoice lunch"),
        ("-(report OR invoice)", "lunch digest"),
        ("-{report invoice} -is:starred", "lunch digest"),
        ("is:starred OR -red", "invoice lunch digest answer"),
        ("has:drive OR tea", "invoice"),
        ("-has:drive", ""),
    ],
)
def test_each_operator_means_what_it_means_in_gmail(mailbox, query, expected):
    assert mailbox.find(query) == set(expected.split())


def test_a_day_is_the_users_own(mailbox):
    new_year = "after:2026/01/01 before:2026/01/02"
    assert mailbox.find(new_year) == set()
    assert mailbox.find(new_year, "Asia/Kolkata") == {"lunch"}


@pytest.mark.parametrize(
    ("day", "start", "end"),
    [
        ("after:2026/03/08 before:2026/03/09", "2026-03-08T00:00-08:00", "2026-03-09T00:00-07:00"),
        ("after:2025/11/02 before:2025/11/03", "2025-11-02T00:00-07:00", "2025-11-03T00:00-08:00"),
    ],
)
def test_a_day_on_which_the_clocks_change_has_all_its_hours(shelf, day, start, end):
    times = {"early": at(start) - 1, "first": at(start), "last": at(end) - 1, "late": at(end)}
    shelf.add(**{name: (mail(), ["INBOX"], seconds) for name, seconds in times.items()})
    assert shelf.find(day, "America/Los_Angeles") == {"first", "last"}


def test_a_phrase_does_not_run_from_one_person_or_file_into_the_next(shelf):
    files = [(name, "text/csv", b"1") for name in ("a.csv", "b.csv")]
    shelf.add(one=mail(to="ann@x.example, bo@y.example", files=files))
    assert shelf.find('to:"example bo" OR filename:"csv b"') == set()
    assert shelf.find("to:bo filename:b.csv") == {"one"}


def test_a_deleted_message_is_forgotten(shelf):
    shelf.add(gone=mail("Ünïque 会議"), kept=mail("Unique"))
    with shelf.index.changing() as change:
        change.remove(list(change.held(["gone"]).values()))
    assert shelf.find("unique") == {"kept"}
    with shelf.index.reader.open() as files:
        assert files.bodies.query("SELECT rowid FROM words WHERE words MATCH '会'") == []
