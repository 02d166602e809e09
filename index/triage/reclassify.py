"""Keeping verdicts and sender tallies current: after a few changes, or over the whole inbox."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from copy import copy
from itertools import groupby, islice

from index.labels import pack
from index.records import Flag
from index.rows import Message, Verdict
from index.store import messages, senders
from index.store.messages import VERDICT_COLUMNS
from index.store.senders import Standing, Tally
from index.store.tables import Cursor, Tables, append
from index.triage.classify import Classifier
from index.triage.profile import TriageSettings, patterns_of

Threads = dict[int, list[Message]]

THREADS_AT_ONCE = 2000


def save_threads(db: Cursor, classifier: Classifier, before: Threads, after: Threads) -> list[int]:
    """Classify and write threads that changed, then those that this affects.

    Returns the keys of the rows that were written.
    """
    everyone = (classifier.correspondents(thread) for thread in (*before.values(), *after.values()))
    old = senders.load(db, set().union(*everyone))
    new = defaultdict(Tally, {address: copy(tally) for address, tally in old.items()})
    for thread in before.values():
        classifier.count(thread, new, -1)
    for thread in after.values():
        classifier.count(thread, new)
    senders.save_changes(db, old, new)
    standings = _standings(new)
    written = _save_verdicts(db, classifier, before, after, standings)

    moved = [name for name in new if standings[name] != old.get(name, Tally()).standing()]
    return written + reclassify_threads(db, classifier, threads_with(db, moved) - after.keys())


def threads_with(db: Cursor, addresses: Collection[str]) -> set[int]:
    """The threads whose verdicts depend on what is known of these people."""
    if not addresses:
        return set()
    rows = db.execute(
        """
        SELECT thread FROM messages WHERE sender IN $people
        UNION
        SELECT thread FROM (
            SELECT thread, unnest(to_addresses || cc_addresses) AS recipient
            FROM messages WHERE flags & $mine > 0
        ) WHERE recipient IN $people
        """,
        {"people": list(addresses), "mine": Flag.MINE},
    )
    return {thread for (thread,) in rows.fetchall()}


def reclassify_threads(db: Cursor, classifier: Classifier, threads: Collection[int]) -> list[int]:
    """Classify threads whose own messages, and so whose share of the tallies, are unchanged."""
    ordered, written = sorted(threads), []
    for start in range(0, len(ordered), THREADS_AT_ONCE):
        before = messages.load_threads(db, ordered[start : start + THREADS_AT_ONCE])
        tallies = senders.load(db, set().union(*map(classifier.correspondents, before.values())))
        written += _save_verdicts(db, classifier, before, copied(before), _standings(tallies))
    return written


def reclassify_all(tables: Tables, classifier: Classifier) -> None:
    """Count and classify everything anew. Safe to repeat if it is cut short."""
    tallies: defaultdict[str, Tally] = defaultdict(Tally)
    for thread in _every_thread(tables):
        classifier.count(thread, tallies)
    standings = _standings(tallies)

    changed = _changed_verdicts(tables, classifier, standings)
    with tables.transaction() as db:
        # Threads lie all over the table, so updating batch by batch would take quadratic time.
        db.execute(
            f"CREATE TEMP TABLE classified AS SELECT key, {VERDICT_COLUMNS} FROM messages LIMIT 0"
        )
        while rows := list(islice(changed, 10_000)):
            append(db, "classified", rows)
        columns = ", ".join(f"{name} = classified.{name}" for name in Verdict._fields)
        db.execute(
            f"UPDATE messages SET {columns} FROM classified WHERE messages.key = classified.key"
        )
        db.execute("DROP TABLE classified")
        db.execute("DELETE FROM senders")
        senders.save_changes(db, {}, tallies)


def threads_affected(db: Cursor, old: TriageSettings, new: TriageSettings) -> set[int]:
    """The threads that a change of VIPs, sender kinds, label names or corrections can affect."""
    entries = {entry for entry, _ in old.sender_kinds.items() ^ new.sender_kinds.items()}
    entries |= old.vips ^ new.vips
    threads = {thread for thread, _ in old.corrections.items() ^ new.corrections.items()}
    if entries:
        people = db.execute(
            "SELECT sender FROM messages UNION SELECT unnest(to_addresses || cc_addresses) "
            "FROM messages WHERE flags & ? > 0",
            [Flag.MINE],
        ).fetchall()
        named = [address for (address,) in people if not entries.isdisjoint(patterns_of(address))]
        threads |= threads_with(db, named)
    for label_id, _ in old.label_names.items() ^ new.label_names.items():
        rows = db.execute(
            "SELECT thread FROM messages WHERE contains(labels, ?)", [pack([label_id])]
        )
        threads.update(thread for (thread,) in rows.fetchall())
    return threads


def copied(threads: Threads) -> Threads:
    return {key: [copy(message) for message in thread] for key, thread in threads.items()}


def _every_thread(tables: Tables) -> Iterator[list[Message]]:
    rows = tables.stream("SELECT * FROM messages ORDER BY thread, key")
    for _, thread in groupby(map(messages.from_row, rows), lambda message: message.thread):
        yield list(thread)


def _changed_verdicts(
    tables: Tables, classifier: Classifier, standings: dict[str, Standing]
) -> Iterator[tuple[object, ...]]:
    for thread in _every_thread(tables):
        verdicts = [message.verdict for message in thread]
        classifier.classify(thread, standings.__getitem__)
        for message, was in zip(thread, verdicts, strict=True):
            if message.verdict != was:
                yield message.key, *message.verdict


def _standings(tallies: dict[str, Tally]) -> defaultdict[str, Standing]:
    return defaultdict(Standing, {address: tally.standing() for address, tally in tallies.items()})


def _save_verdicts(
    db: Cursor,
    classifier: Classifier,
    before: Threads,
    after: Threads,
    standings: dict[str, Standing],
) -> list[int]:
    for thread in after.values():
        classifier.classify(thread, standings.__getitem__)
    return messages.save_changes(db, _by_key(before), _by_key(after))


def _by_key(threads: Threads) -> dict[int, Message]:
    return {message.key: message for thread in threads.values() for message in thread}
