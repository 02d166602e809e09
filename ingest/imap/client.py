"""The IMAP commands that Mailpane uses, on one connection that is opened when it is needed.

Mail is read with EXAMINE and BODY.PEEK, which never mark it read. There is no CLOSE and no bare
EXPUNGE here: they would destroy whatever any other client has marked as deleted.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ingest.imap import responses
from ingest.imap.account import Account, Network
from ingest.imap.presets import has_unsound_qresync
from ingest.imap.responses import DELETED, FLAG_NAMES, Item, Listed, Status, uid_set
from ingest.imap.wire import Answer, Wire, quoted
from ingest.provider import OverBudget, Rejected, RetryLater

TRUSTED_FOR = 1
"""Seconds after its last use within which a connection is used without being tested."""


class Place(NamedTuple):
    """A folder in which UIDs have their meaning."""

    name: str
    validity: int


class FolderChanged(OverBudget):
    """The folder was deleted or renumbered. Nothing was done, and the next poll sorts it out."""

    def __init__(self) -> None:
        super().__init__("A folder has just changed on the server.", 1)


class Imap:
    """One account's IMAP server. The caller holds the provider's lock."""

    def __init__(self, account: Account, network: Network) -> None:
        self.own_prefix = ""
        """What the names of the user's folders begin with, such as `INBOX.`."""
        self._account, self._network = account, network
        self._wire: Wire | None = None
        self._foreign_prefixes: list[str] = []
        self._has_qresync = False
        self._selected: tuple[Place, bool] | None = None
        self._messages = 0
        self._used_at = 0.0

    def offers(self, extension: str) -> bool:
        offered = self._open().offers
        return self._has_qresync if extension == "QRESYNC" else extension in offered

    def close(self) -> None:
        if self._wire:
            self._wire.close()

    def folders(self, *, with_status: bool) -> tuple[list[Listed], dict[str, Status]]:
        """The user's own folders, and the status of each if one command can give that too."""
        self._leave()
        wanted = ["SPECIAL-USE"] if self.offers("SPECIAL-USE") else []
        if with_status and self.offers("LIST-STATUS"):
            wanted.append(f"STATUS {self._status_items()}")
        options = [f"RETURN ({' '.join(wanted)})"] * bool(wanted and self.offers("LIST-EXTENDED"))
        answer = self._command("LIST", '""', '"*"', *options)
        others = tuple(self._foreign_prefixes)
        found = responses.listed(answer.get("LIST", []))
        own = [one for one in found if not (one.name + one.delimiter).startswith(others)]
        return own, dict(responses.statuses(answer.get("STATUS", [])))

    def status(self, name: str) -> Status | None:
        """None if the folder cannot be opened."""
        if self._selected and self._selected[0].name == name:
            self._leave()
        try:
            answer = self._command("STATUS", quoted(name), self._status_items())
        except Rejected:
            return None
        return next((one for _, one in responses.statuses(answer.get("STATUS", []))), None)

    def create(self, name: str) -> None:
        try:
            self._command("CREATE", quoted(name))
        except Rejected as error:
            why = f"{error} It may not allow a character in this folder's name."
            raise Rejected(why, error.status, error.reason) from None
        with suppress(Rejected):  # Most mail programs show only the folders that are subscribed.
            self._command("SUBSCRIBE", quoted(name))

    def uid_at(self, place: Place, position: int) -> int | None:
        """The UID of a folder's nth message, if it has that many."""
        self._select(place, writing=False)
        if position > self._messages:
            return None
        fetched = self._command("FETCH", str(position), "(UID)").get("FETCH", [])
        return max((one.uid for one in responses.items(fetched)), default=None)

    def flags(self, place: Place, uids: str) -> dict[int, int]:
        return _flags(self._uid(place, "FETCH", uids, "(UID FLAGS)"))

    def changes(self, place: Place, top: int, modseq: int) -> tuple[dict[int, int], list[range]]:
        """The flags that changed since `modseq`, and with QRESYNC the UIDs that are gone."""
        since = f"(CHANGEDSINCE {modseq}{' VANISHED' * self.offers('QRESYNC')})"
        # Given 1:*, Cyrus leaves out the removal of the highest UID.
        answer = self._uid(place, "FETCH", f"1:{top}", "(UID FLAGS)", since)
        return _flags(answer), responses.vanished(answer.get("VANISHED", []))

    def fetch(self, place: Place, uids: Iterable[int], what: str, size: int = 0) -> dict[int, Item]:
        """`what` names one piece of content. A message that is gone is left out."""
        answer = self._uid(place, "FETCH", uid_set(uids), f"(UID {what})", size=size)
        found = responses.items(answer.get("FETCH", []))
        return {one.uid: one for one in found if one.content is not None}

    def store(self, place: Place, uids: Iterable[int], flag: int, *, on: bool) -> None:
        how = f"{'+' if on else '-'}FLAGS.SILENT"
        self._uid(place, "STORE", uid_set(uids), how, f"({FLAG_NAMES[flag]})", writing=True)

    def copy(self, place: Place, uids: Iterable[int], target: str) -> None:
        self._uid(place, "COPY", uid_set(uids), quoted(target))

    def move(self, place: Place, uids: Iterable[int], target: str) -> None:
        self._uid(place, "MOVE", uid_set(uids), quoted(target), writing=True)

    def remove(self, place: Place, uids: list[int]) -> None:
        """Without UIDPLUS the messages are only marked, which hides them in Mailpane."""
        self.store(place, uids, DELETED, on=True)
        if self.offers("UIDPLUS"):
            self._uid(place, "EXPUNGE", uid_set(uids), writing=True)

    def append(self, name: str, raw: bytes, flags: str, now: float) -> None:
        wire, date = self._open(), datetime.fromtimestamp(now, UTC)
        wire.run("APPEND", lambda: wire.client.append(quoted(name), f"({flags})", date, raw))

    def _status_items(self) -> str:
        has_modseq = self.offers("CONDSTORE")
        return f"(UIDVALIDITY UIDNEXT MESSAGES UNSEEN{' HIGHESTMODSEQ' * has_modseq})"

    def _uid(
        self, place: Place, name: str, *arguments: Any, writing: bool = False, size: int = 0
    ) -> Answer:
        wire = self._select(place, writing=writing)
        try:
            return wire.run(name, lambda: wire.client.xatom("UID", name, *arguments), size)
        except Rejected as error:
            if error.reason in ("TRYCREATE", "NONEXISTENT"):
                raise FolderChanged from None
            raise

    def _command(self, name: str, *arguments: Any) -> Answer:
        wire = self._open()
        return wire.run(name, lambda: wire.client.xatom(name, *arguments))

    def _select(self, place: Place, *, writing: bool) -> Wire:
        wire = self._open()
        if self._selected in ((place, True), (place, writing)):
            return wire
        self._selected, name = None, "SELECT" if writing else "EXAMINE"
        wire.client.is_readonly = True  # Or imaplib raises when the server says READ-ONLY.
        try:
            answer = self._command(name, quoted(place.name))
        except Rejected:
            if self.status(place.name) is None:
                raise FolderChanged from None
            raise
        wire.client.state = "SELECTED"
        if answer.get("UIDVALIDITY", [b""])[-1] != str(place.validity).encode():
            raise FolderChanged
        if writing and "READ-ONLY" in answer:
            raise Rejected(f"{self._account.imap.host} does not let this folder change.", 400, "")
        self._selected, self._messages = (place, writing), int(answer.get("EXISTS", [0])[-1])
        return wire

    def _leave(self) -> None:
        """The status of the selected folder can be stale (RFC 3501, section 6.3.10)."""
        wire = self._open()
        if self._selected:
            self._selected = None
            # Some servers hang up once the selected folder is deleted. The next command connects.
            with suppress(RetryLater, Rejected):
                if "UNSELECT" in wire.offers:
                    self._command("UNSELECT")
                else:
                    # Failing to open a folder leaves the last one too (RFC 3691, section 1).
                    self._command("EXAMINE", '"No such folder 5e1c"')

    def _open(self) -> Wire:
        wire, now = self._wire, time.monotonic()
        if wire and wire.is_open and now - self._used_at > TRUSTED_FOR:
            with suppress(RetryLater):  # A server drops idle connections, which is no failure.
                wire.run("NOOP", wire.client.noop)
        self._used_at = now
        if wire and wire.is_open:
            return wire
        self._selected, self._has_qresync = None, False
        wire = self._wire = Wire(self._account, self._network)
        self._used_at = time.monotonic()
        try:
            if "QRESYNC" in wire.offers and not has_unsound_qresync(self._account.imap.host):
                enabled = self._command("ENABLE", "QRESYNC").get("ENABLED", [])
                self._has_qresync = b"QRESYNC" in b" ".join(enabled).upper()
            if "NAMESPACE" in wire.offers:
                spaces = self._command("NAMESPACE")["NAMESPACE"]
                self.own_prefix, self._foreign_prefixes = responses.namespaces(spaces)
        except BaseException:
            wire.close()
            raise
        return wire


def _flags(answer: Answer) -> dict[int, int]:
    found = responses.items(answer.get("FETCH", []))
    return {one.uid: one.flags for one in found if one.flags is not None}
