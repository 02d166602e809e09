"""Fetching whole messages and storing them, in batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager

from index.byte_budget import MIB, OutOfRoom
from index.clock import HOUR, Clock
from index.labels import INBOX
from index.mail_index import MailIndex
from index.records import NewMail
from index.results import Location
from ingest.imap.client import Imap
from ingest.imap.parsing import Parse, RawMail
from ingest.imap.state import SyncState, live, state_of
from ingest.mime.limits import MAX_MESSAGE_BYTES
from ingest.provider import Gone, OverBudget, ProviderError, Rejected, RetryLater, Unparsable
from ingest.write_lock import turn_to_write

MESSAGES_AT_ONCE = 500
BYTES_AT_ONCE = 6 * MIB
_COPIES = 4
"""A batch is in memory about this many times while it is parsed."""

Reserve = Callable[[int], AbstractContextManager[None]]


class Fetcher:
    """Moves messages from the backlog into the index."""

    def __init__(
        self, index: MailIndex, imap: Imap, reserve: Reserve, parse: Parse, clock: Clock
    ) -> None:
        self._parse = parse
        self.at_once = MESSAGES_AT_ONCE
        self._index, self._imap, self._reserve, self._clock = index, imap, reserve, clock

    def download(self, message_id: str) -> bytes:
        state = state_of(self._index)
        for copy in live(self._index.locations.of([message_id]).get(message_id, ())):
            if (raw := self._read(state, [copy]).get(copy.uid)) is not None:
                return raw
        raise Gone("The server no longer has this message.")

    def fetch(
        self, ids: Iterable[str], failures: Mapping[str, int] = {}, *, one_batch: bool = False
    ) -> dict[str, ProviderError]:
        """Returns why some could not be indexed. Those are tried again later."""
        ids = list(ids)
        state, held, located = state_of(self._index), self._index.cards(ids), self._index.locations
        copies = {id: live(its) for id, its in located.of(ids).items() if id not in held}
        # A crash between the two files' commits leaves stored mail in the backlog. Mail with no
        # copy returns to the backlog if it is found again.
        if done := [id for id in ids if not copies.get(id)]:
            with self._index.changing() as change:
                change.backlog.remove(done)
        errors: dict[str, ProviderError] = {}
        for batch in _batches(copies[id][0] for id in ids if copies.get(id)):
            try:
                with self._reserve(
                    _COPIES * min(sum(one.size for one in batch), MAX_MESSAGE_BYTES)
                ):
                    mails, failed = self._parsed(state, batch, copies)
                    self._store(mails, failed, failures)
            except OutOfRoom as busy:
                raise OverBudget(busy.text, busy.seconds) from None
            errors |= failed
            if one_batch:
                break
        return errors

    def _read(self, state: SyncState, batch: list[Location]) -> dict[int, bytes]:
        size, place = sum(one.size for one in batch), state.place(batch[0].folder)
        # One byte past the limit lets the parser say that the message was cut.
        what = "BODY.PEEK[]" + (f"<0.{MAX_MESSAGE_BYTES + 1}>" if size > MAX_MESSAGE_BYTES else "")
        found = self._imap.fetch(place, [one.uid for one in batch], what, size)
        # A server may answer with nothing for a message that has just been removed.
        return {uid: item.content for uid, item in found.items() if item.content}

    def _parsed(
        self, state: SyncState, batch: list[Location], copies: dict[str, list[Location]]
    ) -> tuple[list[NewMail], dict[str, ProviderError]]:
        try:
            raws = self._read(state, batch)
        except OverBudget:
            raise
        except (RetryLater, Rejected) as error:
            # One damaged message fails its whole batch, so batches shrink until it is alone.
            self.at_once = max(1, len(batch) // 8)
            if len(batch) > 1:
                raise
            self._imap.status(batch[0].folder)  # This raises if it is the server that fails.
            return [], {batch[0].id: error}
        self.at_once = min(MESSAGES_AT_ONCE, 8 * self.at_once)
        unparsed, errors = list[RawMail](), dict[str, ProviderError]()
        for copy in batch:
            if (raw := raws.pop(copy.uid, None if copy.size else b"")) is None:
                errors[copy.id] = Gone("The server no longer has this message.")
                continue
            its = copies[copy.id]
            labels, version = state.labels(its), max(one.version for one in its)
            unparsed.append(
                RawMail(copy.id, copy.thread_id, copy.received_ms, labels, version, raw)
            )
        mails = list[NewMail]()
        for mail, result in zip(unparsed, self._parse(unparsed), strict=True):
            if isinstance(result, str):
                errors[mail.id] = Unparsable(f"Message {mail.id} could not be read ({result}).")
            else:
                mails.append(result)
        return mails, errors

    def _store(
        self, mails: list[NewMail], errors: dict[str, ProviderError], failures: Mapping[str, int]
    ) -> None:
        with turn_to_write(), self._index.changing() as change:
            added = change.add(mails)
            change.backlog.remove([mail.id for mail in mails])
            change.backlog.prioritize_threads({one.thread for one in added if INBOX in one.labels})
            for id in errors:
                change.backlog.postpone(
                    id, self._clock() + min(4.0 ** min(failures.get(id, 0), 9), 24 * HOUR)
                )


def _batches(copies: Iterable[Location]) -> Iterator[list[Location]]:
    by_folder: dict[str, list[Location]] = {}
    for copy in copies:
        by_folder.setdefault(copy.folder, []).append(copy)
    for same_folder in by_folder.values():
        batch: list[Location] = []
        size = 0
        for copy in same_folder:
            if batch and (size + copy.size > BYTES_AT_ONCE or len(batch) == MESSAGES_AT_ONCE):
                yield batch
                batch, size = [], 0
            batch.append(copy)
            size += copy.size
        yield batch
