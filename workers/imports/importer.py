"""Importing an archive of mail into an inbox."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from index.clock import Clock
from index.errors import Conflict
from index.labels import INBOX, Delta
from index.records import NewMail, Todo
from index.state.inboxes import Inbox
from index.writer import NO_INBOX_LABEL
from ingest.archive import Archive, open_archive
from ingest.archive.label_names import NO_LABEL
from ingest.archive.labels import label_roles, user_label_id
from workers.imports.parsers import Parsers
from workers.imports.parsing import prepare
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import MAX_NAME_LENGTH, Mailboxes, inbox_name
from workers.jobs.reread import Rereader
from workers.jobs.scheduler import Scheduler

Progress = Callable[[str, int, int], None]
"""Told the stage, how much of it is done, and how much there is."""


@dataclass(frozen=True)
class ImportReport:
    inbox_id: str
    name: str
    address: str
    added: int
    already_there: int
    notes: list[str]


@dataclass(frozen=True)
class Importer:
    """Reads an archive, and adds its mail to a new inbox or to an earlier import."""

    mailboxes: Mailboxes
    rereader: Rereader
    scheduler: Scheduler
    scratch: Path
    on_import: Callable[[Mailbox], None]
    """Called before an inbox's mail changes, and again after."""
    clock: Clock

    def run(
        self,
        user_id: str,
        paths: Sequence[Path],
        name: str | None = None,
        addresses: Sequence[str] = (),
        progress: Progress = lambda _stage, _done, _total: None,
        labels: Sequence[str] = (),
    ) -> ImportReport:
        """`labels` says what some of Takeout's label names stand for, as in `Innboks=inbox`."""
        roles = label_roles(labels)
        mailboxes, name = self.mailboxes, inbox_name(name) if name and name.strip() else None
        with (
            closing(Parsers()) as parsers,
            open_archive(
                paths,
                addresses,
                scratch=self.scratch,
                roles=roles,
                progress=lambda done, total: progress("Reading", done, total),
                spread=parsers.map,
            ) as archive,
        ):
            with mailboxes.changing:
                mailbox = _destination(mailboxes, user_id, name, archive, paths[0], self.clock())
                mailbox.imports_running += 1
            try:
                self.on_import(mailbox)
                # Held mail is recognised by its headers, so they must be read by today's rules.
                self.rereader.finish(mailbox, Todo.REREAD, partial(progress, "Upgrading"))
                _apply_roles(mailbox, roles)
                added, unreadable = _fill(mailbox, archive, parsers, progress)
                _note_foreign_labels(mailbox, archive)
            finally:
                parsers.close()  # Classifying needs the memory.
                with mailboxes.changing:
                    mailbox.imports_running -= 1
                # What an interrupted import has stored is usable too.
                mailbox.index.classify()
                self.on_import(mailbox)
                mailbox.wake(mailbox.backfill, mailbox.reread)
            if not self.scheduler.is_started:
                self.rereader.finish(mailbox, Todo.FILES, partial(progress, "Indexing files"))
            inbox = mailbox.inbox
            notes = [*archive.notes, *_advice(mailboxes, mailbox, archive)]
            if left_out := unreadable + archive.unreadable:
                notes.insert(
                    0, f"Left out, as they could not be read: {left_out:,} of the messages."
                )
            already_there = archive.count - added - unreadable
            return ImportReport(inbox.id, inbox.name, inbox.address, added, already_there, notes)


def _destination(
    mailboxes: Mailboxes,
    user_id: str,
    name: str | None,
    archive: Archive,
    path: Path,
    now: float,
) -> Mailbox:
    """An earlier import of this name, or with no name given, of this owner. Else a new inbox."""
    address = archive.owner[0] if archive.owner else ""
    stem = "".join(filter(str.isprintable, path.resolve().name.split(".")[0]))[:MAX_NAME_LENGTH]
    wanted = name or address or stem.strip() or "Imported mail"
    for mailbox in mailboxes.of(user_id):
        inbox = mailbox.inbox
        same_owner = name is None and address in inbox.addresses
        if inbox.holds_import and (same_owner or inbox.name.casefold() == wanted.casefold()):
            if mailbox.awaits:
                # These files stand in for the ones that will come, and are replaced by them.
                raise Conflict(
                    f"{inbox.name} waits for {mailbox.awaits}, which has its earlier mail, so "
                    "nothing was imported. Start that node, or give this import another name. "
                    "If its disk is lost for good, run `mailpane node stop-waiting` first."
                )
            if new := [owner for owner in archive.owner if owner not in inbox.addresses]:
                mailbox.update(address=inbox.address or address, aliases=(*inbox.aliases, *new))
            return mailbox
    if name and mailboxes.is_name_taken(user_id, name):
        raise Conflict(f"{name} is a connected inbox. Give the import another name.")
    inbox = Inbox(
        user_id=user_id,
        name=mailboxes.free_name(user_id, wanted),
        address=address,
        aliases=tuple(archive.owner[1:]),
        source="import",
        created_at=now,
        holds_import=True,
    )
    return mailboxes.add(inbox)


def _fill(
    mailbox: Mailbox, archive: Archive, parsers: Parsers, progress: Progress
) -> tuple[int, int]:
    """Counts the messages added, and those that could not be read."""
    index = mailbox.index
    labels = {label.id: label for label in (*archive.labels, *index.labels.local)}
    index.save_labels(local=tuple(labels.values()))
    added = unreadable = 0
    progress("Importing", 0, archive.count)
    lost = index.lost_mail
    whole = (mail for mail in index.mirror.imported() if mail.id not in lost)
    for batch in parsers.map(prepare, archive.mail(whole)):
        mails: list[NewMail] = [mail for mail in batch if mail]
        unreadable += len(batch) - len(mails)
        if not added:
            _begin(mailbox)
        # A synced, cut or damaged copy gives way to the whole message, which is the user's to keep.
        if outdated := index.cards(mail.id for mail in mails):
            with index.changing() as change:
                change.remove(list(change.held(outdated).values()))
        added += index.load(mails)
        progress("Importing", added, archive.count)
    index.mark_import_finished()
    progress("Importing", archive.count, archive.count)
    return added, unreadable


def _apply_roles(mailbox: Mailbox, roles: dict[str, str]) -> None:
    """An earlier import took these names for labels of the user's own."""
    index = mailbox.index
    for name, role in roles.items() if mailbox.inbox.is_import else ():
        label = user_label_id(name)
        ids = [message.id for message in index.mirror.with_label(label)]
        for start in range(0, len(ids), 2000):
            some = tuple(ids[start : start + 2000])
            mailbox.provider.change_labels(
                Delta(some, frozenset({role} - {NO_LABEL}), frozenset({label}))
            )
        index.save_labels(local=tuple(one for one in index.labels.local if one.id != label))


def _note_foreign_labels(mailbox: Mailbox, archive: Archive) -> None:
    """Or the inbox would look empty, and its lists complete."""
    index, text = mailbox.index, ""
    if (
        archive.has_foreign_labels
        and mailbox.inbox.is_import
        and not index.mirror.with_label(INBOX)
    ):
        names = ", ".join([label.name for label in archive.labels if label.type == "user"][:40])
        text = (
            f"No inbox label was found. The labels are: {names}. If Gmail's own are among them, "
            "import again with --label NAME=inbox, and likewise unread, sent, spam and trash."
        )
        archive.notes.append(text)
    index.save_note(NO_INBOX_LABEL, text)


def _begin(mailbox: Mailbox) -> None:
    """Note beforehand what must follow, since a crash leaves no chance to do it afterwards."""
    mailbox.index.mark_import_unfinished()
    mailbox.provider.resync()


def _advice(mailboxes: Mailboxes, mailbox: Mailbox, archive: Archive) -> list[str]:
    if not archive.has_gmail_ids or not mailbox.inbox.is_import:
        return []
    for other in mailboxes.of(mailbox.inbox.user_id):
        if not other.inbox.is_import and other.inbox.address in mailbox.inbox.addresses:
            return [
                f"{other.inbox.address} is connected already, as a separate inbox. To make them "
                "one, disconnect it and connect it again."
            ]
    return ["Connect the same Gmail account, and only newer mail will need fetching."]
