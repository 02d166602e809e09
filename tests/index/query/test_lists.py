from random import Random

import pytest

from benchmarks.public_mail import empty_index
from index.clock import DAY, HOUR
from index.labels import pack
from index.records import Flag, NewMail
from index.triage import filters
from index.triage.profile import Profile
from ingest.mime import parse_mail
from tests.pane import ME, mail

NOW = 20_000 * DAY
LABELS = (["INBOX"], ["INBOX", "UNREAD"], ["INBOX", "UNREAD"], [], ["TRASH"])


def some_mail(random, id):
    person = random.choice(["ana", "bo", "cy", "no-reply"]) + "@example.org"
    mine = random.random() < 0.2
    raw = mail(sender=ME, to=person) if mine else mail(sender=person, to=ME)
    ms = int(NOW - random.randrange(100) * 12 * HOUR) * 1000
    labels = frozenset(["SENT"] if mine else random.choice(LABELS))
    return NewMail(id, f"t{random.randrange(25)}", ms, labels, parse_mail(raw))


def admitted(index, condition):
    """The filter, worked out row by row."""
    flag, start, end, faded_before, _ = condition
    return [
        hit
        for hit in index.lists.where("true ORDER BY key DESC", NOW)
        if hit.flags & flag and start <= hit.key < (end or 2**63)
        if flag == Flag.WAITING or "INBOX" in hit.labels
        if not (hit.flags & Flag.FADES and hit.key < faded_before)
    ]


def first_of_threads(hits):
    return [hit for at, hit in enumerate(hits) if all(o.thread != hit.thread for o in hits[:at])]


@pytest.mark.parametrize("seed", range(3))
def test_lists_agree_with_the_table_as_mail_comes_changes_and_goes(seed):
    random, ids = Random(seed), []
    conditions = filters.conditions(NOW, Profile(attention_days=10), since=NOW - 40 * DAY)
    with empty_index([ME]) as index:
        for round in range(12):
            with index.changing() as change:
                for message in change.held(random.sample(ids, len(ids) // 5)).values():
                    message.mirror = pack(random.choice(LABELS))
                change.remove(list(change.held(random.sample(ids, len(ids) // 20)).values()))
                ids += (new := [f"m{round}-{n}" for n in range(8)])
                change.add([some_mail(random, id) for id in new])
            if round == 8:
                index.close_if_idle(0)
            for name, condition in conditions.items():
                newest = admitted(index, condition)
                best = sorted(newest, key=lambda hit: -hit.score)
                for sort, hits in (("date", newest), ("score", best)):
                    for group, rows in (("message", hits), ("thread", first_of_threads(hits))):
                        top = index.lists.top(condition, 6, now=NOW, sort=sort, group=group)
                        assert top == rows[:6]
                        assert index.lists.counts(conditions, NOW, group)[name] == len(rows)
        assert index.lists.counts(conditions, NOW)["all"] > 20


def test_a_change_that_fails_leaves_the_lists_as_they_were():
    everything = filters.Condition(Flag.IN_INBOX)
    with empty_index([ME]) as index:
        with index.changing() as change:
            change.add([NewMail("m", "t", 1000, frozenset(["INBOX"]), parse_mail(mail()))])
        [before] = index.lists.top(everything, 5, now=NOW)
        with pytest.raises(ZeroDivisionError), index.changing() as change:
            change.held(["m"])["m"].mirror = pack([])
            raise ZeroDivisionError
        assert index.lists.top(everything, 5, now=NOW) == [before]
