"""The curation ledger: the verdicts of the user's own model, kept until a thread has new mail."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from index.clock import Clock
from index.errors import NotFound
from index.notice import Notice
from index.records import Flag, Tier
from index.sort_key import thread_key
from index.state import curations
from index.state.curations import Curation, Curations, Notes
from index.state.idempotency import Claim
from index.state.outbox import Outbox
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, no_inbox
from workers.mail.coverage import Coverage, coverage_of
from workers.mail.listing import Entry, merge
from workers.mail.lookup import find_thread
from workers.mail.search import Searcher, find_threads

MOST_CHANGED = 5000

Status = Literal["curated", "stale", "uncurated"]


class SavedVerdict(NamedTuple):
    curation: Curation
    notes: Notes
    status: Status


@dataclass(frozen=True)
class CurationLedger:
    """Saves a model's verdicts on threads, and says which of them still hold."""

    mailboxes: Mailboxes
    search: Searcher
    store: Curations
    outbox: Outbox
    clock: Clock
    _correcting = threading.Lock()

    def verdicts(
        self,
        user_id: str,
        inbox: str | None,
        is_wanted: Callable[[Curation], bool],
        limit: int,
        *,
        fresh_only: bool,
        check_freshness: bool,
    ) -> tuple[list[SavedVerdict], Counter[Status], Coverage]:
        """The most important first, and how many ranked threads have each status."""
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), Tier.CONTEXT)
        counts, chosen = Counter[Status](), []
        for mailbox in coverage.readable():
            saved, ranked = self._saved(mailbox), mailbox.index.threads.triageable()
            latest = mailbox.index.threads.latest(saved) if check_freshness else {}
            status = {
                thread: _status(one, latest[thread].key if thread in latest else 0)
                for thread, one in saved.items()
            }
            counts.update(status.get(thread, "uncurated") for thread in ranked)
            chosen += [
                (one, status[thread])
                for thread, one in saved.items()
                if is_wanted(one)
                if not fresh_only or (status[thread] == "curated" and thread in ranked)
            ]
        chosen.sort(key=lambda pair: _place(pair[0]))
        page = [SavedVerdict(one, self.store.notes(one), status) for one, status in chosen[:limit]]
        return page, counts, coverage

    def to_judge(
        self, user_id: str, inbox: str | None, query: str | None, limit: int, since: str
    ) -> tuple[list[tuple[Entry, Status]], str, Coverage]:
        """Ranked threads, the newest first, and the position to give as `since` next time.

        With a valid `since`, they are all the threads that have changed after it.
        """
        coverage, now = coverage_of(self.mailboxes.of(user_id, inbox), Tier.CONTEXT), self.clock()
        cursors = {m: at for m in coverage.readable() if (at := m.provider.progress().cursor)}
        changed = _changed_threads(since, list(cursors))
        queries = self.search.parse(user_id, query, coverage, in_inbox=True) if query else {}
        limit, hits = MOST_CHANGED if changed else limit, {}
        for mailbox in coverage.opened:
            last = mailbox.index.threads.triageable()
            among = set(last)
            if changed:
                among &= changed.get(mailbox, among if mailbox in cursors else set())
            elif query:
                among &= find_threads(mailbox, queries[mailbox], coverage)
            if changed and len(among) > limit:
                text = f"Only the newest {limit:,} changed threads are listed."
                coverage.lacks(Notice("truncated", text))
            newest = sorted(among, key=last.__getitem__, reverse=True)[:limit]
            hits[mailbox] = mailbox.index.lists.ranked(
                limit, now=now, threads=newest, flag=Flag.HEAD
            )
        saved = {mailbox: self._saved(mailbox) for mailbox in coverage.opened}
        entries = merge(hits, slice(limit), now, "last message", show_last=True)
        items = [(e, _status(saved[e.mailbox].get(e.hit.thread), e.card.key)) for e in entries]
        position = ",".join(f"{m.id}:{at}" if len(cursors) > 1 else at for m, at in cursors.items())
        return items, position, coverage

    def save(
        self,
        user_id: str,
        inbox: str | None,
        judgments: list[dict[str, Any]],
        claim: Claim | None,
        result_json: str,
    ) -> None:
        """Each judgment has a `summary`, a `reasoning` and the caller's fields of a `Curation`."""
        mailboxes, now = self.mailboxes.of(user_id, inbox), self.clock()
        if not mailboxes:
            raise no_inbox()
        by_inbox: dict[Mailbox, dict[int, dict[str, Any]]] = {}
        for fields in judgments:
            holder, id = mailboxes[0], fields["thread_id"]
            with suppress(NotFound):  # A verdict on a thread that is not known yet is kept too.
                holder = find_thread(mailboxes, id).mailbox if mailboxes[1:] else holder
            by_inbox.setdefault(holder, {})[thread_key(id)] = dict(fields)
        records = []
        for mailbox, threads in by_inbox.items():
            latest, before = mailbox.index.threads.latest(threads), self._saved(mailbox)
            for thread, fields in threads.items():
                seen, old = latest.get(thread), before.get(thread)
                notes = Notes(fields.pop("summary"), fields.pop("reasoning"))
                record = Curation(
                    **fields,
                    inbox_id=mailbox.id,
                    sealed_notes=self.store.seal(notes),
                    curated_history_id=old.curated_history_id if old else None,
                    seen_key=old.seen_key if old else None,
                    curated_at=now,
                    updated_at=now,
                )
                if seen:
                    record.curated_history_id, record.seen_key = str(seen.history_id), seen.key
                records.append(record)
        with self.outbox.writing() as writer:
            curations.replace(writer.connection, records)
            if claim:
                claim.record(writer.connection, result_json)
        for mailbox in by_inbox:
            with self._correcting:
                mailbox.index.corrections = self.store.corrections(mailbox.id)
            mailbox.index.classify()

    def _saved(self, mailbox: Mailbox) -> dict[int, Curation]:
        return {thread_key(id): one for id, one in self.store.of(mailbox.id).items()}


def _status(curation: Curation | None, last_key: int) -> Status:
    if curation is None:
        return "uncurated"
    return "stale" if curation.seen_key is not None and last_key > curation.seen_key else "curated"


def _place(curation: Curation) -> tuple[bool, float, str]:
    return curation.importance is None, -(curation.importance or 0), curation.thread_id


def _changed_threads(position: str, synced: list[Mailbox]) -> dict[Mailbox, set[int]]:
    """A position is a cursor, or `inbox:cursor` for each inbox. Empty if it cannot be ours."""
    changed = {}
    for entry in position.strip().split(","):
        inbox_id, _, cursor = entry.rpartition(":")
        mailbox = next((one for one in synced if inbox_id in ("", one.id)), None)
        if mailbox and (threads := mailbox.provider.changed_threads(cursor)) is not None:
            changed[mailbox] = threads
    return changed
