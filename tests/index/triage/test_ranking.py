from random import Random

import duckdb
import pytest

from benchmarks import ranking as replaying
from benchmarks.public_mail import empty_index, owner_of, threaded
from index.clock import DAY, HOUR
from index.records import NewMail
from index.sort_key import key_at
from index.triage import ranking
from index.triage.ranking import WEIGHTS, Term
from ingest.mime import parse_mail
from tests.data import public_data
from tests.pane import ME, mail

NOW = 20_000 * DAY


def new(id, thread, seconds, raw, *labels):
    return NewMail(id, thread, int(seconds * 1000), frozenset(labels or ["INBOX"]), parse_mail(raw))


def score(terms, age):
    row = "SELECT ? AS key, ?::DOUBLE AS boost, ?::DOUBLE AS signals"
    values = [key_at(NOW - age), *ranking.weigh(terms)]
    return duckdb.execute(f"SELECT {ranking.score_sql(NOW)} FROM ({row})", values).fetchall()[0][0]


def test_every_term_has_a_weight_and_a_reason_of_its_own():
    terms = [bit for name, bit in vars(Term).items() if name.isupper()]
    assert sorted(terms) == sorted(WEIGHTS)
    assert len({weight.reason for weight in WEIGHTS.values()}) == len(terms)


def test_labels_hold_at_any_age_while_inferred_signals_fade_to_a_quarter():
    assert score(Term.NEEDS_REPLY | Term.UNREAD, 0) == pytest.approx(1.45)
    assert score(Term.NEEDS_REPLY | Term.UNREAD, 400 * DAY) == pytest.approx(1.3)
    assert score(Term.VIP, 21 * DAY) == score(Term.VIP, 400 * DAY) == pytest.approx(0.2)
    assert score(Term.VIP, -DAY) == score(Term.VIP, 0)


def test_the_same_mail_gives_the_same_order_however_it_arrived():
    random, mails = Random(5), []
    for n in range(80):
        person, thread = f"p{random.randrange(6)}@example.org", f"t{random.randrange(35)}"
        seconds = NOW - random.randrange(60) * 12 * HOUR
        if random.random() < 0.3:
            mails.append(new(f"m{n}", thread, seconds, mail(sender=ME, to=person), "SENT"))
        else:
            text, to = random.choice(["Can you?", "Thanks", "Here."]), random.choice([ME, person])
            mails.append(new(f"m{n}", thread, seconds, mail(text=text, sender=person, to=to)))
    with empty_index([ME]) as whole, empty_index([ME]) as piecemeal:
        whole.load(mails)
        whole.classify()
        random.shuffle(mails)
        for start in range(0, len(mails), 7):
            with piecemeal.changing() as change:
                change.add(mails[start : start + 7])
        hits = whole.lists.ranked(100, now=NOW)
        assert hits == piecemeal.lists.ranked(100, now=NOW)
    scores = [hit.score for hit in hits]
    assert len(set(scores)) > 20
    assert scores == pytest.approx(sorted(scores, reverse=True))


def test_the_replay_hides_the_weeks_replies_and_counts_only_timely_ones():
    crowd = [
        new(
            f"c{n}", f"c{n}", NOW + HOUR + n, mail(sender=f"p{n}@example.org", to="all@example.org")
        )
        for n in range(20)
    ]
    asked = [new(id, id, NOW, mail(text="Can you?")) for id in ("soon", "late", "passed on")]
    sent = [
        new("r1", "soon", NOW + 2 * HOUR, mail(sender=ME, to="ana@example.org"), "SENT"),
        new("r2", "late", NOW + 8 * DAY, mail(sender=ME, to="ana@example.org"), "SENT"),
        new("r3", "passed on", NOW + 2 * HOUR, mail(sender=ME, to="bo@example.org"), "SENT"),
    ]
    weeks = list(replaying.replay([*asked, *crowd, *sent], [ME]))
    assert [(week.messages, week.threads) for week in weeks] == [((1, 0, 1), (1, 0, 1))] * 7


def test_a_real_owner_answers_far_more_of_the_top_ten_than_of_the_newest():
    """Over weeks that start on every day. The weights were chosen on this mailbox."""
    data = public_data("mailboxes").parent
    owner = owner_of(data, replaying.TUNED_ON)
    weeks = replaying.replay(threaded(data, replaying.TUNED_ON, owner), owner)
    found = replaying.total([week.messages for week in weeks])
    assert found.ranked >= 2.9 * found.newest > 0
