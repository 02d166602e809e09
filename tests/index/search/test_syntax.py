import pytest

from index.errors import Invalid
from index.search import syntax
from tests.index.search.shelf import at, query
from tests.pane import mail


@pytest.mark.parametrize(
    ("text", "problem", "place"),
    [
        ('a "b c', "quote is never closed", 3),
        ("a (b c", "no closing )", 3),
        ("{a b)", "no closing }", 1),
        ("a b)", "closes nothing", 4),
        ("a ()", "empty", 3),
        ("a OR", "needs a term after", 3),
        ("OR a", "needs a term before", 1),
        ("a from:", "from: needs a value", 3),
        ("a after:yesterday", "2024/03/25", 3),
        ("before:25/03/2024", "no day 3 of month 25", 1),
        ("after:2026/02/30", "no day 30", 1),
        ("newer_than:7", "7d", 1),
        ("larger:big", "10M", 1),
        ("is:read AROUND 3 a", "word or phrase", 9),
        ("???", "Punctuation", 1),
        ("in:inbox -is:needs-reply", "Did you mean is:", 11),
        ("is:unred", "Did you mean is:unread?", 1),
        ("is:(read OR stared)", "Did you mean is:starred?", 13),
        ("is:unstarred", "Did you mean -is:starred?", 1),
        ("is:attachment", "Did you mean has:attachment?", 1),
        ("has:pdf", "Did you mean filename:pdf?", 1),
        ("in:receipts", "label:receipts", 1),
        ("category:promos", "Did you mean category:promotions?", 1),
        ("a -form:ana", "Did you mean from:?", 4),
        ("sender:ana", "Did you mean from:?", 1),
        ("since:2026/01/01", "Did you mean after:?", 1),
        ("older-than:7d", "Did you mean older_than:?", 1),
        ("priority:(high OR low)", "in quotes", 1),
    ],
)
def test_a_malformed_query_is_refused_at_its_place(text, problem, place):
    with pytest.raises(Invalid) as refusal:
        query(text)
    assert problem in str(refusal.value)
    assert str(refusal.value).endswith(f"at character {place} of the query: {text[place - 1 :]}")


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("a" * 1_000_000, "8,192 characters"),
        ("a " * 201, "200 terms"),
        ("語" * 1001, "1,000 words"),
        ("(" * 4000 + "a" + ")" * 4000, "12 deep"),
    ],
    ids=["length", "terms", "words", "depth"],
)
def test_a_query_past_a_limit_is_refused(text, limit):
    with pytest.raises(Invalid, match=limit):
        query(text)


@pytest.mark.parametrize(
    "level",
    [
        "a OR -(b {})",
        "-(c OR {} -d)",
        "b -c (a OR -d OR {})",
        "is:read OR (b {})",
        "-c OR -d -(-c {})",
        "a AROUND 2 b to:me OR -({} OR c)",
    ],
)
def test_a_query_at_the_limits_runs(shelf, level):
    shelf.add(one=mail(text="a b"))
    text = "a"
    for _ in range(syntax.MAX_DEPTH):
        text = level.format(text)
    assert shelf.find(f"{text} c") == set()
    assert shelf.find(" OR ".join(f"(a is:read -w{n})" for n in range(66))) == {"one"}


@pytest.mark.parametrize(
    "term", ["has:drive", "is:muted", "category:purchases", "label:^smartlabel_x",
             "has:red-bang", "label:encryptedmail",
             "header:(a b)", '"a AROUND 3 b"'],
)  # fmt: skip
def test_an_operator_that_only_gmail_knows_is_never_taken_for_words(term):
    parsed = query(f"report -{term}")
    assert parsed.unanswerable == (term,)
    assert parsed.for_gmail() == f"report -{term}"


@pytest.mark.parametrize(
    "text",
    ["https://a.example/b:c", "re:lunch", "Note: bring", "10:30", "localhost:8080", "std::map",
     "mailto:a@b.example", '"status:open"', "subject:status:open", "C:\\Users"],
)  # fmt: skip
def test_text_with_a_colon_is_words(shelf, text):
    shelf.add(one=mail(text.removeprefix("subject:")), other=mail("Other"))
    assert shelf.find(text) == {"one"}


def test_gmail_is_given_exact_times_and_every_address_of_mine():
    parsed = query("after:2026/01/02 -to:me", "Asia/Tokyo")
    assert parsed.for_gmail() == (
        f"after:{at('2026-01-02T00:00+09:00'):.0f} -to:(me OR me@example.com OR sales@example.com)"
    )
