"""Filters and paging, shared by the lists of messages, threads and drafts."""

from collections.abc import Callable
from itertools import islice

from mailpane.simulator.errors import GmailError
from mailpane.simulator.message import Position, StoredMessage
from mailpane.simulator.methods.call import READ, Call, present
from mailpane.simulator.search import Query
from mailpane.simulator.wire import Json, decode, encode

_HIDDEN = frozenset({"SPAM", "TRASH"})


class Listing:
    def __init__(self, call: Call, labels: list[str] | None = None) -> None:
        self._call = call
        mailbox, request = call.mailbox, call.request
        self._labels = frozenset(labels or request.query.get("labelIds", []))
        if unknown := self._labels.difference(mailbox.label_names):
            raise GmailError(400, f"Invalid label: {min(unknown)}")
        if text := request.param("q"):
            call.require(READ)
        self._query = Query(text, mailbox.label_names, mailbox.address, mailbox.clock())
        self._everywhere = (
            request.param("includeSpamTrash") == "true" or self._query.reaches_spam_and_trash
        )

    def matches(self, message: StoredMessage) -> bool:
        return (
            (self._everywhere or _HIDDEN.isdisjoint(message.labels))
            and self._labels <= message.labels
            and self._query.matches(message)
        )

    def page(
        self,
        key: str,
        resource: Callable[[StoredMessage], Json],
        keep: Callable[[StoredMessage], bool] | None = None,
    ) -> Json:
        """A page resumes below the last message given out, so changes shift nothing."""
        size = self._call.page_size
        candidates = self._call.mailbox.newest_first(self._labels, self._resume_at())
        found = list(islice(filter(keep or self.matches, candidates), size + 1))
        token = None
        if len(found) > size:
            token = encode("{}:{}".format(*found[size - 1].position).encode())
        # Gmail's total is only an estimate. This one is too poor to be mistaken for a count.
        estimate = 2 * size + 1 if token else len(found)
        items = {key: [resource(message) for message in found[:size]]}
        return present(**items, nextPageToken=token, resultSizeEstimate=estimate)

    def _resume_at(self) -> Position | None:
        if not (token := self._call.request.param("pageToken")):
            return None
        try:
            received_ms, id = decode(token).decode().split(":", 1)
            return int(received_ms), id
        except ValueError:
            raise GmailError(400, "Invalid pageToken") from None
