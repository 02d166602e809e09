"""The scan here shares no code with the search: it reads the lists that the mail was made from."""

from contextlib import suppress
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import Invalid
from index.query import search
from index.sort_key import thread_key
from tests.index.search.shelf import MINE, NOW, query

SPELLINGS = {
    "cafe": ["café", "CAFE"], "plan": ["plan", "Plan"], "red": ["red"], "fox": ["fox"],
    "tea": ["tea"], "near": ["NEAR"], "not": ["NOT"], "отчет": ["Отчёт", "отчет"], "rare": ["rare"],
}  # fmt: skip
WORDS = list(SPELLINGS)
PEOPLE = ["ann@one.example", "bo@one.example", "cy@two.example", *MINE]
LABELS = {
    "in:inbox": "INBOX", "is:unread": "UNREAD", "is:starred": "STARRED", "label:reçus": "L2",
    "label:work/big-deals": "L1", "category:social": "CATEGORY_SOCIAL",
}  # fmt: skip


def spelled(random, words):
    return " ".join(random.choice(SPELLINGS[word]) for word in words)


def letter(random, number):
    def words(most):
        return random.choices(WORDS, [9, 9, 5, 5, 3, 3, 2, 2, 0.2], k=random.randint(1, most))

    one = SimpleNamespace(
        id=f"m{number}",
        seconds=NOW - 3600 * number,
        subject=words(2),
        body=words(7),
        people={field: random.choice(PEOPLE) for field in ("from", "to", "cc")},
        labels={label for label in LABELS.values() if random.random() < 0.4},
    )
    one.labels |= {label for label in ("SPAM", "TRASH") if random.random() < 0.06}
    lines = [f"{field}: {address}" for field, address in one.people.items()]
    lines += [f"Subject: {spelled(random, one.subject)}", "", spelled(random, one.body)]
    one.raw = "\n".join(lines).encode()
    return one


@pytest.fixture(scope="module")
def letters(shared_shelf):
    """Newest first."""
    random = Random(1)
    made = [letter(random, number) for number in range(300)]
    shared_shelf.add(**{one.id: (one.raw, one.labels, one.seconds) for one in made})
    return made


def term(random):
    """A term's text, and its test."""
    a, b = random.sample(WORDS, 2)
    field, person = random.choice(["from", "to", "cc"]), random.choice(PEOPLE)
    fields = ["to", "cc"] if field == "to" else [field]
    label = random.choice(list(LABELS))
    moment, size = NOW - 3600 * random.randrange(300), random.randrange(90, 130)
    gap = random.randrange(3)

    def distances(one):
        for words in (one.subject, one.body):
            places = list(enumerate(words))
            yield from (j - i for i, x in places for j, y in places if (x, y) == (a, b))

    word = (spelled(random, [a]), lambda m: a in m.subject + m.body)
    return random.choice(
        [
            *[word] * 3,
            (f"subject:{spelled(random, [a])}", lambda m: a in m.subject),
            (f'"{spelled(random, [a, b])}"', lambda m: 1 in distances(m)),
            (f"({a} AROUND {gap} {b})", lambda m: any(abs(d) <= gap + 1 for d in distances(m))),
            (f"{field}:{person}", lambda m: any(m.people[f] == person for f in fields)),
            (f"{field}:me", lambda m: any(m.people[f] in MINE for f in fields)),
            *[(label, lambda m: LABELS[label] in m.labels)] * 3,
            (f"after:{moment:.0f}", lambda m: m.seconds >= moment),
            (f"before:{moment:.0f}", lambda m: m.seconds < moment),
            (f"larger:{size}", lambda m: len(m.raw) > size),
            (f"smaller:{size}", lambda m: len(m.raw) < size),
        ]
    )


def operand(random, depth):
    if not depth or random.random() < 0.6:
        text, test = term(random)
    elif random.random() < 0.3:
        parts = [operand(random, depth - 1) for _ in range(random.randint(1, 3))]
        text = "{" + " ".join(text for text, _ in parts) + "}"
        test = joined(any, parts)
    else:
        text, test = sequence(random, depth - 1)
        text = f"({text})"
    return (f"-{text}", lambda m: not test(m)) if random.random() < 0.3 else (text, test)


def sequence(random, depth):
    """With no brackets around OR, which binds tighter than the space."""
    parts = []
    for _ in range(random.randint(1, 3)):
        choices = [operand(random, depth) for _ in range(random.choice([1, 1, 2, 3]))]
        parts.append((" OR ".join(text for text, _ in choices), joined(any, choices)))
    return random.choice([" ", " AND "]).join(text for text, _ in parts), joined(all, parts)


def joined(combine, parts):
    return lambda m: combine(test(m) for _, test in parts)


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"_MOST_KEYS": 128, "_FEW_ROWS": 90, "_FEW_TO_SEEK": 30},
    ],
    ids=["in one range", "in many"],
)
def test_random_queries_find_what_a_naive_scan_finds(shared_shelf, letters, monkeypatch, sizes):
    for name, size in sizes.items():
        monkeypatch.setattr(search, name, size)
    random, telling = Random(len(sizes)), 0
    for _ in range(100):
        text, test = sequence(random, 2)
        anywhere = random.random() < 0.3
        text += " in:anywhere" * anywhere
        shown = [one for one in letters if anywhere or not one.labels & {"SPAM", "TRASH"}]
        expected = [one.id for one in shown if test(one)]
        telling += 0 < len(expected) < len(shown)
        parsed, count = query(text), random.choice([1, 5, 25, 400])
        hits, total = shared_shelf.index.search.messages(parsed, count, now=NOW)
        assert shared_shelf.ids(hits) == expected[:count], text
        assert total == len(expected) or (total is None and len(expected) >= count), text
        threads = shared_shelf.index.search.threads(query(parsed.for_gmail()))
        assert threads == set(map(thread_key, expected)), text
    assert telling > 60


PIECES = """( ) { } " “ - + | : * ^ ' \\ % _ ; , OR AND AROUND NEAR( 3 red 語 ¶ ́ 🎉 me from: to:
    subject: label: in: is: has: after: before: newer_than: larger: rfc822msgid: x: 2026/01/02
    0000/01/01 9999/12/31 999999999999 999999d 9g < > unread ﬁ ½ ㈱ ｆｒｏｍ：""".split()


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(
    pieces=st.lists(
        st.sampled_from([*PIECES, *" " * 12, "\0", "\ud800", "\u2028"]) | st.text(max_size=2),
        max_size=9,
    ),
    zone=st.sampled_from(["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"]),
)
def test_any_text_is_searched_or_refused_with_a_reason(shared_shelf, letters, pieces, zone):
    with suppress(Invalid):
        parsed = query("".join(pieces), zone)
        assert len(shared_shelf.index.search.messages(parsed, 3, now=NOW).hits) <= 3
        parsed.for_gmail().encode()
