"""Checking each inbox's files, and rebuilding what can be derived again."""

from functools import partial

from index.errors import NotFound, Refusal
from index.results import Fault
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.ops.doctor.finding import Finding, inboxes, listing


def indexes(loaded: Mailboxes) -> Finding:
    mailboxes = [mailbox for mailbox in loaded.all() if not mailbox.imports_running]
    troubles, fixes = {}, []
    for mailbox in mailboxes:
        try:
            fault = mailbox.index.check()
        except NotFound:
            continue  # It has just been removed.
        except (Refusal, OSError) as error:
            troubles[mailbox] = str(error)
            continue
        if fault is Fault.MESSAGES and (mailbox.inbox.holds_import or mailbox.inbox.is_import):
            troubles[mailbox] = f"{fault} It holds imported mail: restore a backup, or import anew."
        elif fault:
            troubles[mailbox] = fault
            fixes.append(partial(_rebuild, mailbox, fault))
    if not troubles:
        return Finding("pass", f"The files of {inboxes(len(mailboxes))} are sound, and agree.")
    advice = "Doctor rebuilds an index from its message store, and refetches a damaged store."
    message = f"The files of {inboxes(len(troubles))} are at fault."
    return Finding("fail", message, listing(advice, troubles), fixes)


def _rebuild(mailbox: Mailbox, fault: Fault) -> None:
    with mailbox.working_on("drain", "sync"):
        mailbox.index.repair(fault)
        # Rebuilt rows have the labels that their messages had when fetched.
        mailbox.provider.resync()
    mailbox.wake_jobs("sync")
