"""Lists of one inbox's messages: filtered, counted and ranked."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from index.labels import DISCARDED
from index.mail_index import MailIndex
from index.query.message_rows import Columns, LabelSets, Mask
from index.sort_key import key_at
from index.store.bodies import Card
from index.store.messages import Flag, Verdict
from index.triage import ranking
from index.triage.filters import Condition, Filter, to_the_minute

Sort = Literal["date", "score"]
Group = Literal["message", "thread"]


class Hit(NamedTuple):
    """A message in a list, before its card is looked up."""

    key: int
    thread: int
    verdict: Verdict

    def score(self, now: float) -> float:
        verdict = self.verdict
        return ranking.score(self.key, verdict.boost, verdict.signals, to_the_minute(now))


class Entry(NamedTuple):
    card: Card
    hit: Hit


def hits_of(rows: Iterable[Sequence[int]]) -> list[Hit]:
    return [Hit(row[0], row[1], Verdict._make(row[2:])) for row in rows]


def entries(index: MailIndex, hits: list[Hit]) -> list[Entry]:
    """A message that is being deleted at this moment has no card, and is left out."""
    with index.folder.opened() as files:
        cards = files.bodies.cards(hit.key for hit in hits)
    return [Entry(cards[hit.key], hit) for hit in hits if hit.key in cards]


def top(
    index: MailIndex,
    condition: Condition,
    count: int,
    *,
    now: float,
    sort: Sort = "date",
    group: Group = "message",
) -> list[Hit]:
    """The first `count` rows of a filter. Grouped, each thread is its first row in that order."""
    rows = index.inbox_rows()
    places, wanted = rows.newest(condition), count
    while True:
        first = (
            rows.best(places, wanted, to_the_minute(now)) if sort == "score" else places[:wanted]
        )
        if group == "thread":
            first = rows.first_of_threads(first)
        if len(first) >= count or wanted >= len(places):
            return hits_of(rows.at(first[:count]))
        wanted *= 4


def ranked(index: MailIndex, now: float, count: int, threads: set[int] | None = None) -> list[Hit]:
    """The top of the ranking, of all threads or only of these."""
    rows = index.inbox_rows()
    places = rows.newest(Condition(Flag.RANKED))
    if threads is not None:
        places = rows.in_threads(places, threads)
    return hits_of(rows.at(rows.best(places, count, to_the_minute(now))))


def counts(
    index: MailIndex, conditions: dict[Filter, Condition], group: Group = "message"
) -> dict[Filter, int]:
    rows = index.inbox_rows()
    count = rows.count_threads if group == "thread" else len
    return {name: count(rows.newest(condition)) for name, condition in conditions.items()}


def labelled(
    index: MailIndex, label_ids: Sequence[str], since: float | None, count: int
) -> tuple[list[Hit], int]:
    """The newest messages with all these labels, and their total. Spam and trash only if named."""
    unwanted = DISCARDED if DISCARDED.isdisjoint(label_ids) else frozenset()

    def passes(some: Columns, sets: LabelSets) -> Mask:
        good = sets.where(lambda its: its.issuperset(label_ids) and its.isdisjoint(unwanted))
        return good[some.labels]

    rows = index.message_rows()
    keys = rows.passing(passes, key_at(since or 0), 2**63 - 1)
    return list(map(Hit._make, rows.at(keys[:count]))), len(keys)


def by_key(index: MailIndex, keys: Iterable[int]) -> list[Hit]:
    """Newest first."""
    return list(map(Hit._make, index.message_rows().at(list(set(keys)))))


def size(index: MailIndex) -> int:
    sql = "SELECT count(*) FROM messages"
    return int(index.remembered(sql, lambda files: files.tables.query(sql)[0][0]))
