"""Lists of one inbox's messages: filtered, counted and ranked."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from index.clock import DAY
from index.labels import DISCARDED, Labels, pack, unpack
from index.records import Flag
from index.results import Group, Hit, Sort, first_of_threads
from index.sort_key import key_at
from index.store.reader import Reader
from index.store.tables import among_sql
from index.triage import ranking
from index.triage.filters import Condition, Filter, to_the_minute

_LISTED = f"flags & {Flag.IN_INBOX | Flag.WAITING} > 0"
_SETTLED_AFTER = 31 * DAY
"""Time no longer changes the score of older mail, nor the default filters that it is in."""


class Lists:
    """Lists are SQL on `messages`. Recent and older mail are queried, and cached, apart."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def top(
        self,
        condition: Condition,
        count: int,
        *,
        now: float,
        sort: Sort = "date",
        group: Group = "message",
    ) -> list[Hit]:
        """The first `count` rows of a filter. Grouped, a thread is its first row in that order."""
        # Reading a few more rows is far cheaper than a window over all of them.
        limit = count if group == "message" else 4 * count
        while True:
            hits = self._first(condition, limit, now, sort)
            firsts = hits if group == "message" else first_of_threads(hits)
            if len(firsts) >= count or len(hits) < limit:
                return firsts[:count]
            limit *= 4

    def ranked(
        self,
        count: int,
        *,
        now: float,
        threads: Collection[int] | None = None,
        flag: int = Flag.RANKED,
    ) -> list[Hit]:
        """The top of the ranking, of all threads or only of these."""
        if threads is None:
            return self._first(Condition(flag), count, now, "score")
        among = f"flags & {flag} > 0 AND {among_sql('thread', threads)}"
        return self.where(f"{among} ORDER BY score DESC, key DESC LIMIT {count}", now)

    def counts(
        self, conditions: dict[Filter, Condition], now: float, group: Group = "message"
    ) -> dict[Filter, int]:
        if group == "thread":
            # One pass gives each thread a bit for each filter that it is in.
            bits = " | ".join(
                f"(({one.sql})::INTEGER << {bit})" for bit, one in enumerate(conditions.values())
            )
            counts = ", ".join(f"count_if(bits & {1 << bit} > 0)" for bit in range(len(conditions)))
            threads = f"SELECT bit_or({bits}) AS bits FROM messages WHERE {_LISTED} GROUP BY thread"
            rows = self._reader.cached_rows(f"SELECT {counts} FROM ({threads})")
        else:
            settled = key_at(_settled_before(now))
            recent = f"{_counts_sql(conditions.values())} WHERE key >= {settled}"
            older = _counts_sql(one.before(settled) for one in conditions.values())
            rows = self._reader.cached_rows(recent) + self._reader.settled_rows(older, settled)
        return {name: sum(row[at] or 0 for row in rows) for at, name in enumerate(conditions)}

    def open_items(self, count: int, now: float) -> tuple[list[Hit], int]:
        """The brief's recent mail, with the `count` best older asks, and a count of the rest."""
        settled = key_at(before := _settled_before(now))
        hits = self.where(f"key >= {settled} AND flags & {Flag.IN_BRIEF} > 0", now)
        older = Condition(Flag.ASKED).before(settled)
        best = f"{older.sql} ORDER BY score DESC, key DESC LIMIT {count}"
        rows = self._reader.settled_rows(_hits_sql(best, before + _SETTLED_AFTER), settled)
        [(total,)] = self._reader.settled_rows(_counts_sql([older]), settled)
        return hits + _hits(rows), (total or 0) - len(rows)

    def labelled(
        self, label_ids: Sequence[str], since: float | None, count: int, *, now: float
    ) -> tuple[list[Hit], int]:
        """The newest messages with all these labels, and their total.

        Spam and trash are left out unless one of them is named.
        """
        unwanted = sorted(DISCARDED) if DISCARDED.isdisjoint(label_ids) else []
        tests = [
            f"{'NOT ' * (id in unwanted)}contains(labels, ?)" for id in (*label_ids, *unwanted)
        ]
        where = " AND ".join([f"key >= {key_at(since or 0)}", *tests])
        labels = [pack([id]) for id in (*label_ids, *unwanted)]
        [(total,)] = self._reader.cached_rows(
            f"SELECT count(*) FROM messages WHERE {where}", labels
        )
        return self.where(f"{where} ORDER BY key DESC LIMIT {count}", now, labels), total

    def by_key(self, keys: Iterable[int], *, now: float) -> list[Hit]:
        """Newest first."""
        return self.where(f"{among_sql('key', keys)} ORDER BY key DESC", now)

    def discarded(self, now: float) -> list[int]:
        """The keys of the mail in spam and trash."""
        test = " OR ".join(f"contains(labels, '{pack([id])}')" for id in sorted(DISCARDED))
        sql, settled = f"SELECT key FROM messages WHERE ({test})", key_at(_settled_before(now))
        rows = self._reader.cached_rows(f"{sql} AND key >= {settled}")
        rows = rows + self._reader.settled_rows(f"{sql} AND key < {settled}", settled)
        return [key for (key,) in rows]

    def labels_of(self, keys: Iterable[int]) -> dict[int, Labels]:
        """The labels of those of these messages that are held, oldest first."""
        sql = f"SELECT key, labels FROM messages WHERE {among_sql('key', keys)} ORDER BY key"
        return {key: unpack(labels) for key, labels in self._reader.cached_rows(sql)}

    def newsletters_in_inbox(self, sender: str) -> list[str]:
        """The ids of those from exactly this address, oldest first."""
        sql = "SELECT id FROM messages WHERE sender = $1 AND flags & $2 = $2 ORDER BY key"
        return [id for (id,) in self._reader.rows(sql, [sender, Flag.IN_INBOX | Flag.NEWSLETTER])]

    def pending_ids(self) -> set[str]:
        """The messages with a change that has not reached the provider yet."""
        rows = self._reader.rows("SELECT id FROM messages WHERE flags & ? > 0", [Flag.PENDING])
        return {id for (id,) in rows}

    def where(self, test: str, now: float, parameters: Sequence[object] = ()) -> list[Hit]:
        """`test` is SQL on `messages`. It may go on to order and limit, also by `score`."""
        return _hits(self._reader.cached_rows(_hits_sql(test, to_the_minute(now)), parameters))

    def _first(self, condition: Condition, count: int, now: float, sort: Sort) -> list[Hit]:
        order = f"ORDER BY {'score DESC, ' * (sort == 'score')}key DESC LIMIT {count}"
        settled = key_at(before := _settled_before(now))
        hits = self.where(f"key >= {settled} AND {condition.sql} {order}", now)
        if condition.start < settled and (sort == "score" or len(hits) < count):
            sql = _hits_sql(f"{condition.before(settled).sql} {order}", before + _SETTLED_AFTER)
            hits += _hits(self._reader.settled_rows(sql, settled))
        if woke := dict(condition.woken):
            woken = self.where(condition.woken_sql, now)
            listed = {hit.key: hit for hit in hits}
            listed |= {hit.key: hit._replace(woke=woke[hit.key]) for hit in woken}
            hits = list(listed.values())
        return sorted(hits, key=Hit.by_score if sort == "score" else Hit.by_date, reverse=True)[
            :count
        ]


def _settled_before(now: float) -> float:
    return now // DAY * DAY - _SETTLED_AFTER


def _counts_sql(conditions: Iterable[Condition]) -> str:
    return f"SELECT {', '.join(f'count_if({one.sql})' for one in conditions)} FROM messages"


def _hits_sql(test: str, now: float) -> str:
    return (
        "SELECT key, thread, labels, flags, terms, shown, thread_labels, "
        f"{ranking.score_sql(now)} AS score FROM messages WHERE {test}"
    )


def _hits(rows: list[Any]) -> list[Hit]:
    return [
        Hit(key, thread, unpack(labels), flags, terms, shown, unpack(thread_labels), score)
        for key, thread, labels, flags, terms, shown, thread_labels, score in rows
    ]
