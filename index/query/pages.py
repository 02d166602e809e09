"""Lists of one inbox's messages: filtered, counted and ranked."""

from collections.abc import Collection, Iterable, Sequence

from index.labels import DISCARDED, Labels, pack, unpack
from index.records import Flag
from index.results import Group, Hit, Sort
from index.sort_key import key_at
from index.store.reader import Reader
from index.triage import ranking
from index.triage.filters import Condition, Filter, to_the_minute


class Lists:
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
        order = "score DESC, key DESC" if sort == "score" else "key DESC"
        first = f"QUALIFY row_number() OVER (PARTITION BY thread ORDER BY {order}) = 1"
        rest = f"{first if group == 'thread' else ''} ORDER BY {order} LIMIT {count}"
        return self._hits(f"{_where(condition)} {rest}", now)

    def ranked(
        self, count: int, *, now: float, threads: Collection[int] | None = None
    ) -> list[Hit]:
        """The top of the ranking, of all threads or only of these."""
        among = "" if threads is None else f"AND thread IN {list(threads)}"
        return self._hits(
            f"marks & {Flag.RANKED} > 0 {among} ORDER BY score DESC, key DESC LIMIT {count}", now
        )

    def counts(
        self, conditions: dict[Filter, Condition], group: Group = "message"
    ) -> dict[Filter, int]:
        count = "count(DISTINCT thread)" if group == "thread" else "count(*)"
        columns = ", ".join(f"{count} FILTER ({_where(one)})" for one in conditions.values())
        [row] = self._reader.cached_rows(f"SELECT {columns} FROM messages")
        return dict(zip(conditions, row, strict=True))

    def labelled(
        self, label_ids: Sequence[str], since: float | None, count: int, *, now: float
    ) -> tuple[list[Hit], int]:
        """The newest messages with all these labels, and their total.

        Spam and trash are left out unless one of them is named.
        """
        unwanted = sorted(DISCARDED) if DISCARDED.isdisjoint(label_ids) else []
        tests = ["contains(labels, ?)"] * len(label_ids) + ["NOT contains(labels, ?)"] * len(
            unwanted
        )
        where = " AND ".join([f"key >= {key_at(since or 0)}", *tests])
        labels = [pack([id]) for id in (*label_ids, *unwanted)]
        [(total,)] = self._reader.cached_rows(
            f"SELECT count(*) FROM messages WHERE {where}", labels
        )
        return self._hits(f"{where} ORDER BY key DESC LIMIT {count}", now, labels), total

    def by_key(self, keys: Iterable[int], *, now: float) -> list[Hit]:
        """Newest first."""
        return self._hits(f"key IN {sorted(set(keys))} ORDER BY key DESC", now)

    def labels_of(self, keys: Iterable[int]) -> dict[int, Labels]:
        """The labels of those of these messages that are held, oldest first."""
        sql = "SELECT key, labels FROM messages WHERE key IN ? ORDER BY key"
        return {key: unpack(labels) for key, labels in self._reader.cached_rows(sql, [list(keys)])}

    def newsletters_in_inbox(self, sender: str) -> list[str]:
        """The ids of those from exactly this address, oldest first."""
        sql = "SELECT id FROM messages WHERE sender = $1 AND marks & $2 = $2 ORDER BY key"
        return [id for (id,) in self._reader.rows(sql, [sender, Flag.IN_INBOX | Flag.NEWSLETTER])]

    def pending_ids(self) -> set[str]:
        """The messages with a change that has not reached the provider yet."""
        rows = self._reader.rows("SELECT id FROM messages WHERE marks & ? > 0", [Flag.PENDING])
        return {id for (id,) in rows}

    def _hits(self, where: str, now: float, parameters: Sequence[object] = ()) -> list[Hit]:
        score = ranking.SCORE.replace("now_key", str(key_at(to_the_minute(now))))
        rows = self._reader.cached_rows(
            f"SELECT key, thread, labels, marks, terms, shown, thread_labels, {score} AS score "
            f"FROM messages WHERE {where}",
            parameters,
        )
        return [Hit(*r[:2], unpack(r[2]), *r[3:6], unpack(r[6]), r[7]) for r in rows]  # type: ignore


def _where(condition: Condition) -> str:
    flag, start, end, faded_before = condition
    tests = [f"marks & {flag} > 0", f"key >= {start}"]
    if end is not None:
        tests.append(f"key < {end}")
    if faded_before:
        tests.append(f"(key >= {faded_before} OR marks & {Flag.FADES} = 0)")
    if flag != Flag.WAITING:
        tests.append(f"marks & {Flag.IN_INBOX | Flag.WAITING} > 0")
    return " AND ".join(tests)
