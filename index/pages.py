"""Lists of one inbox's messages: filtered, counted and ranked."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from index import ranking
from index.bodies import Card
from index.files import Files
from index.filters import Condition, Filter, to_the_minute
from index.keys import key_at
from index.labels import DISCARDED, pack
from index.mail_index import MailIndex
from index.messages import VERDICT_COLUMNS, Mark, Verdict

Sort = Literal["date", "score"]
Group = Literal["message", "thread"]

REMEMBERED_ROWS = 200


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


HIT_COLUMNS = f"key, thread, {VERDICT_COLUMNS}"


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
    where, values = condition.sql()
    order = "key DESC"
    if sort == "score":
        order = f"{ranking.SCORE_SQL} DESC, key DESC"
        values += [key_at(to_the_minute(now))] * 2
    sql = f"SELECT {HIT_COLUMNS} FROM inbox_rows WHERE {where} ORDER BY {order} LIMIT ?"

    def ask(files: Files) -> list[Hit]:
        if group == "message":
            return hits_of(files.tables.query(sql, [*values, count]))
        wanted = 3 * count
        while True:
            hits = hits_of(files.tables.query(sql, [*values, wanted]))
            first: dict[int, Hit] = {}
            for hit in hits:
                first.setdefault(hit.thread, hit)
            if len(first) >= count or len(hits) < wanted:
                return list(first.values())[:count]
            wanted *= 4

    if count <= REMEMBERED_ROWS:
        return index.remembered((sql, *values, count, group), ask)
    with index.reading() as files:
        return ask(files)


def ranked(index: MailIndex, now: float, count: int, threads: set[int] | None = None) -> list[Hit]:
    """The top of the ranking, of all threads or only of these."""
    if threads is None:
        return top(index, Condition(Mark.RANKED), count, now=now, sort="score")
    with index.reading() as files:
        rows = files.tables.query(
            f"SELECT {HIT_COLUMNS} FROM inbox_rows WHERE marks & ? > 0 AND thread IN ? "
            f"ORDER BY {ranking.SCORE_SQL} DESC, key DESC LIMIT ?",
            [Mark.RANKED, list(threads), *[key_at(to_the_minute(now))] * 2, count],
        )
    return hits_of(rows)


def counts(
    index: MailIndex, conditions: dict[Filter, Condition], group: Group = "message"
) -> dict[Filter, int]:
    count = _count_threads if group == "thread" else _count_messages
    question = (group, *conditions.values())
    return index.remembered(question, lambda files: count(files, conditions))


def _count_messages(files: Files, conditions: dict[Filter, Condition]) -> dict[Filter, int]:
    # DuckDB takes longer to plan eight counts than to scan, so it is asked for one histogram:
    # rows by their marks, and by which of the filters' bounds they lie between.
    bounds = sorted({0, *(key or 0 for condition in conditions.values() for key in condition[1:])})
    cases = " ".join(f"WHEN key >= ? THEN {place}" for place in range(len(bounds) - 1, -1, -1))
    rows = files.tables.query(
        f"SELECT marks, CASE {cases} END, count(*) FROM inbox_rows GROUP BY 1, 2", bounds[::-1]
    )
    return {
        name: sum(rows_there for marks, at, rows_there in rows if one.admits(marks, bounds[at]))
        for name, one in conditions.items()
    }


def _count_threads(files: Files, conditions: dict[Filter, Condition]) -> dict[Filter, int]:
    tests = [condition.sql() for condition in conditions.values()]
    matches = ", ".join(f"bool_or({where}) AS m{n}" for n, (where, _) in enumerate(tests))
    [row] = files.tables.query(
        "SELECT coalesce(count_if(COLUMNS(*)), 0) "
        f"FROM (SELECT {matches} FROM inbox_rows GROUP BY thread)",
        [value for _, values in tests for value in values],
    )
    return dict(zip(conditions, row, strict=True))


def labelled(
    index: MailIndex, label_ids: Sequence[str], since: float | None, count: int
) -> tuple[list[Hit], int]:
    """The newest messages with all these labels, and their total. Spam and trash only if named."""
    tests = ["key >= ?", *("contains(labels, ?)" for _ in label_ids)]
    values = [key_at(since or 0), *(pack([label_id]) for label_id in label_ids)]
    if DISCARDED.isdisjoint(label_ids):
        tests += ["NOT contains(labels, ?)" for _ in DISCARDED]
        values += [pack([label_id]) for label_id in sorted(DISCARDED)]
    source = f"FROM messages WHERE {' AND '.join(tests)}"

    def ask(files: Files) -> tuple[list[Hit], int]:
        page = f"SELECT {HIT_COLUMNS} {source} ORDER BY key DESC LIMIT ?"
        [(total,)] = files.tables.query(f"SELECT count(*) {source}", values)
        return hits_of(files.tables.query(page, [*values, count])), total

    if count <= REMEMBERED_ROWS:
        return index.remembered((source, *values, count), ask)
    with index.reading() as files:
        return ask(files)


def by_key(index: MailIndex, keys: Iterable[int]) -> list[Hit]:
    """Newest first."""
    with index.reading() as files:
        rows = files.tables.query(
            f"SELECT {HIT_COLUMNS} FROM messages WHERE key IN ?", [list(keys)]
        )
    return hits_of(sorted(rows, reverse=True))


def size(index: MailIndex) -> int:
    sql = "SELECT count(*) FROM messages"
    return int(index.remembered(sql, lambda files: files.tables.query(sql)[0][0]))
