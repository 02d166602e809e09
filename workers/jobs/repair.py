"""The "repair this inbox" job: it mends damaged files, and finishes what a crash cut short."""

import logging
from functools import partial

from index.errors import Damaged
from ingest.archive.release import finish_release
from ingest.mime import parse_mail
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.replay import replay_local_changes

log = logging.getLogger(__name__)


def repair(mailbox: Mailbox) -> None:
    with mailbox.working_on("drain", "sync"):
        if mailbox.is_due("repair"):
            mailbox.repair.run_if_due(partial(_repair, mailbox))


def repair_now(mailbox: Mailbox) -> None:
    mailbox.repair.wake()
    repair(mailbox)


def _repair(mailbox: Mailbox) -> None:
    try:
        _mend(mailbox)
    except Damaged:
        _mend(mailbox)  # The damage has only now been found, or the other file has some too.


def _mend(mailbox: Mailbox) -> None:
    index = mailbox.index
    if fault := index.files.damage:
        log.warning("Inbox %s is being repaired. %s", mailbox.id, fault)
        index.repair(parse_mail, has_imports=mailbox.inbox.holds_import)
        # The rebuilt tables have no cursor, so the next sync compares all with the provider.
        mailbox.wake_jobs("sync", "drain", "reread")
    replay_local_changes(mailbox)
    if mailbox.inbox.is_import and not mailbox.awaits:
        finish_release(index)
