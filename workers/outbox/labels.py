"""Finding the labels that a request names."""

from collections.abc import Iterable
from contextlib import suppress

from index.errors import NotFound
from index.labels import DONE, SYSTEM, Labels
from index.records import Label
from ingest.gmail.errors import GmailError, Rejected
from workers.accounts.mailbox import Mailbox


def label_ids(mailbox: Mailbox, typed: Iterable[str]) -> Labels:
    """Labels given by id or by name, for a change."""
    wanted = list(typed)
    if mailbox.is_gmail and not all(map(mailbox.index.labels.find, wanted)):
        with suppress(GmailError):
            mailbox.mirror.refresh_labels()  # It may have been made in Gmail a moment ago.
    found = {name: mailbox.index.labels.find(name) for name in wanted}
    for name, label_id in found.items():
        if label_id is None:
            raise unknown_label(name, [mailbox])
    return frozenset(filter(None, found.values()))


def unknown_label(name: str, mailboxes: Iterable[Mailbox]) -> NotFound:
    names = {label.name for mailbox in mailboxes for label in mailbox.index.labels.visible()}
    known = ", ".join([*sorted(names - SYSTEM)[:100], *sorted(SYSTEM)])
    return NotFound(f"There is no label {name[:100]!r}. Choose from: {known}.")


def ensure_done_label(mailbox: Mailbox, *, create: bool) -> str | None:
    """The id of the label that marks threads done."""
    index = mailbox.index
    if not mailbox.is_gmail:
        if create and not index.labels.find(DONE):
            index.save_labels(local=(*index.labels.local, Label(DONE, DONE, "user")))
        return index.labels.find(DONE)
    if create and not _in_gmail(mailbox):
        with mailbox.mirror.turn:
            try:
                made = mailbox.gmail.create_label(DONE, hidden=True, urgent=True)
                index.save_labels(gmail=(*index.labels.gmail, made))
            except Rejected:
                mailbox.mirror.refresh_labels()  # It may exist already.
                if not _in_gmail(mailbox):
                    raise
    return _in_gmail(mailbox)


def _in_gmail(mailbox: Mailbox) -> str | None:
    labels = mailbox.index.labels.gmail
    return next((label.id for label in labels if label.name.casefold() == DONE.casefold()), None)
