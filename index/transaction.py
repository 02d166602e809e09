"""One write to an inbox's index: all of it commits, or none."""

from collections.abc import Iterable, Mapping

from index.labels import after, pack, unpack
from index.records import Flag, NewMail, Origin, ParsedMail, Trait
from index.rows import Message
from index.sort_key import thread_key
from index.store import messages
from index.store.backlog import Backlog
from index.store.bodies import Bodies
from index.store.locations import Locations
from index.store.overlay import Overlay
from index.store.tables import Cursor, append
from index.triage.classify import Classifier
from index.triage.reclassify import Threads, copied, save_threads


class Transaction:
    """Loads the threads that a write touches, and saves them, classified, when it finishes."""

    def __init__(self, bodies: Bodies, db: Cursor, backlog: Backlog) -> None:
        self.db = db
        self.backlog = backlog
        self.locations = Locations(db)
        self.meta: dict[str, str] = {}
        """Values to keep with this change, such as the sync cursor."""
        self.has_documents = False
        """It added mail whose files are still to be read."""
        self._bodies = bodies
        self._before: Threads = {}
        self._after: Threads = {}

    def held(self, ids: Iterable[str]) -> dict[str, Message]:
        """Those of these messages that the index has. Edits to them are saved."""
        cards = self._bodies.cards_by_id(ids)
        threads = self._load({card.thread_id for card in cards.values()})
        return {m.id: m for thread in threads for m in self._after[thread] if m.id in cards}

    def add(self, mails: list[NewMail]) -> list[Message]:
        """Returns the messages that were not held before."""
        new = [messages.new_message(one) for one in self._bodies.write(mails)] if mails else []
        if len(new) == 1 and len(self._bodies.thread(mails[0].thread_id)) == len(mails) == 1:
            # New mail mostly begins a thread, and SQLite says so far sooner than DuckDB.
            self._before.setdefault(new[0].thread, [])
            self._after.setdefault(new[0].thread, [])
        self._load({mail.thread_id for mail in mails})
        for message in new:
            self.has_documents |= bool(message.traits & Trait.HAS_DOCUMENTS.value)
            self._after[message.thread].append(message)
        return new

    def rewrite(self, parsed: Mapping[str, ParsedMail]) -> None:
        """Keep another reading of these messages, by id. It is safe to repeat."""
        held = self.held(parsed)
        for new in map(messages.new_message, self._bodies.rewrite(parsed)):
            if old := held.get(new.id):
                old.sender, old.sender_name = new.sender, new.sender_name
                old.to_addresses, old.cc_addresses = new.to_addresses, new.cc_addresses
                old.nature, old.traits = new.nature, new.traits

    def remove(self, removed: list[Message]) -> None:
        """The messages must have come from `held`."""
        if keys := {message.key for message in removed}:
            self._bodies.write(removed=keys)
            for thread in {message.thread for message in removed}:
                self._after[thread] = [m for m in self._after[thread] if m.key not in keys]

    def add_listed(self, label: str, ids: Iterable[str]) -> None:
        """Record that the provider listed these ids under a label. See `Mirror.listed`."""
        append(self.db, "listed", [(id, label) for id in ids])

    def clear_listed(self) -> None:
        self.db.execute("DELETE FROM listed")

    def finish(self, classifier: Classifier, overlay: Overlay) -> list[int]:
        """Returns the keys of the rows that were written."""
        mirrors = {m.key: m.mirror for thread in self._before.values() for m in thread}
        relabelled = []
        for thread in self._after.values():
            thread.sort(key=lambda message: message.key)
            for message in thread:
                _show_pending(message, overlay)
                was = mirrors.get(message.key, message.mirror)
                if message.origin != Origin.GMAIL and was != message.mirror:
                    relabelled.append((message.key, unpack(message.mirror)))
        if relabelled:
            # The labels of imported mail are the user's data, and must outlive the DuckDB file.
            self._bodies.write(relabelled=relabelled)
        changed = {key: one for key, one in self._after.items() if one != self._before[key]}
        return save_threads(
            self.db, classifier, {key: self._before[key] for key in changed}, changed
        )

    def _load(self, thread_ids: set[str]) -> set[int]:
        keys = {id: thread_key(id) for id in thread_ids}
        if new := {id: key for id, key in keys.items() if key not in self._before}:
            loaded = messages.load_threads(self.db, new.values(), self._bodies.oldest_key(new))
            self._before.update(loaded)
            self._after.update(copied(loaded))
        return set(keys.values())


def _show_pending(message: Message, overlay: Overlay) -> None:
    labels, flags = message.mirror, message.verdict.flags & ~Flag.PENDING
    if pending := overlay.pending(message.id):
        labels, flags = pack(after(pending, unpack(labels))), flags | Flag.PENDING
    message.verdict = message.verdict._replace(labels=labels, flags=flags)
