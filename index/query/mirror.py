"""Mail as its provider last reported it, which is what sync and the outbox compare against."""

from collections.abc import Iterable, Iterator
from itertools import islice

from index.labels import DRAFT, INBOX, SCHEDULED, SENT, SPAM, Labels, pack, unpack
from index.records import Flag, KnownMail, Nature, Origin
from index.results import Mirrored
from index.search.words import mailbox_word
from index.sort_key import key_at, thread_key
from index.store.reader import Reader
from index.store.tables import among_sql

_SYNCED = f"origin != {Origin.IMPORT:d}"


class Mirror:
    """Queries on the labels that the provider last reported, without pending changes."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def by_id(self, ids: Iterable[str]) -> dict[str, Mirrored]:
        """Those of these messages that are held."""
        with self._reader.open() as files:
            keys = [card.key for card in files.bodies.cards_by_id(ids).values()]
        return {one.id: one for one in self._where(among_sql("key", keys))} if keys else {}

    def thread(self, thread_id: str) -> list[Mirrored]:
        return self._where("thread = ?", thread_key(thread_id))

    def with_label(self, label_id: str, since: float = 0) -> list[Mirrored]:
        return self._where("key >= ? AND contains(mirror, ?)", key_at(since), pack([label_id]))

    def maybe_scheduled(self, now: float) -> list[Mirrored]:
        """Synced mail that is labelled as scheduled, or is the owner's and dated after `now`."""
        return self._where(
            f"{_SYNCED} AND (contains(mirror, ?) OR key > ? AND flags & {Flag.MINE} > 0)",
            pack([SCHEDULED]),
            key_at(now),
        )

    def labels_in_use(self) -> set[str]:
        """The ids of the provider's labels that are on some message."""
        rows = self._reader.cached_rows(f"SELECT DISTINCT mirror FROM messages WHERE {_SYNCED}")
        return set().union(*(unpack(mirror) for (mirror,) in rows)) - {SCHEDULED}

    def sample_ids(self, count: int) -> list[str]:
        """Ids spread over the whole inbox, and the same ones each time."""
        sql = "SELECT id FROM messages ORDER BY hash(id) LIMIT ?"
        return [id for (id,) in self._reader.rows(sql, [count])]

    def synced_ids(self, count: int) -> list[str]:
        """Any `count` messages that the provider has too."""
        sql = f"SELECT id FROM messages WHERE {_SYNCED} LIMIT ?"
        return [id for (id,) in self._reader.rows(sql, [count])]

    def imported(self) -> Iterator[KnownMail]:
        """All imported mail, for another import to recognise and to thread against."""
        with self._reader.open() as files:
            rows = files.tables.stream(f"SELECT key FROM messages WHERE origin != {Origin.GMAIL:d}")
            while keys := [key for (key,) in islice(rows, 200)]:
                for _, mail, _ in files.bodies.stored(keys):
                    yield KnownMail(mail.id, mail.thread_id, mail.received_ms, mail.parsed.body)

    def listed(
        self, cursor: int, known_lost: int
    ) -> Iterator[tuple[str, int, Labels, list[str] | None]]:
        """Each message's id, origin and labels, with the labels given to `Transaction.add_listed`.

        It leaves out mail that changed after `cursor`, which may be newer than the listings, and
        unlisted imported mail whose history id is `known_lost`.
        """
        with self._reader.open() as files:
            rows = files.tables.stream(
                """
                SELECT id, origin, mirror, found FROM messages LEFT JOIN (
                    SELECT id, list(label) AS found FROM listed GROUP BY id
                ) USING (id)
                WHERE history_id <= ? AND NOT (origin = ? AND history_id = ? AND found IS NULL)
                """,
                [cursor, int(Origin.IMPORT), known_lost],
            )
            for id, origin, mirror, found in rows:
                yield id, origin, unpack(mirror), found

    def arrivals(self, history_id: int) -> dict[str, int]:
        """The keys, by id, of messages that were in the inbox when fetched after this point.

        Besides new mail, that is old mail whose labels changed before it was fetched.
        """
        with self._reader.open() as files:
            changed = files.tables.query(
                f"SELECT key FROM messages WHERE history_id > ? AND origin = {Origin.GMAIL:d}",
                [history_id],
            )
            # The message store keeps the labels and the history id as they were at the fetch.
            rows = files.bodies.fetched_with(INBOX, (key for (key,) in changed))
        return {id: key for id, key, fetched_at in rows if int(fetched_at) > history_id}

    def wrote_to(self, address: str) -> bool:
        """Whether mail that the provider files under Sent went to exactly this address."""
        with self._reader.open() as files:
            # The word index finds the candidates, since the table of messages has no Bcc.
            named = f'{{recipient cc bcc}} : "{mailbox_word(address)}"'
            keys = files.bodies.query("SELECT rowid FROM words WHERE words MATCH ?", [named])
            # Automatic replies don't count: a stranger can draw one from the account.
            sent = files.tables.query(
                f"""
                SELECT key FROM messages
                WHERE key IN (SELECT unnest(?::BIGINT[]))
                    AND {_SYNCED} AND nature != {Nature.MACHINE_REPLY:d} AND contains(mirror, ?)
                    AND NOT contains(mirror, ?) AND NOT contains(mirror, ?)
                ORDER BY key DESC
                """,
                [[key for (key,) in keys], pack([SENT]), pack([SPAM]), pack([DRAFT])],
            )
            mails = (mail.envelope for row in sent for mail in files.bodies.parsed(row).values())
            # Gmail can file incoming mail under Sent for its From. Only such mail has Delivered-To.
            return any(
                not mail.delivered_to
                and address in {one.address for one in (*mail.to, *mail.cc, *mail.bcc)}
                for mail in mails
            )

    def _where(self, test: str, *parameters: object) -> list[Mirrored]:
        sql = f"SELECT key, id, mirror, origin, nature, flags FROM messages WHERE {test}"
        return [
            Mirrored(key, id, unpack(mirror), Origin(origin), nature, flags)
            for key, id, mirror, origin, nature, flags in self._reader.rows(sql, parameters)
        ]
