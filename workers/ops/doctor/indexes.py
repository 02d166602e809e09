"""Checking each inbox's files, and rebuilding what can be derived again."""

from functools import partial
from typing import TYPE_CHECKING

from index.errors import NotFound, Refusal
from index.store import consistency
from index.store.consistency import Fault
from ingest.gmail.sync.state import keep, state_of
from workers.accounts.mailbox import Mailbox
from workers.ops.doctor.finding import Finding, inboxes, listing

if TYPE_CHECKING:
    from workers.node import Node


def indexes(node: "Node") -> Finding:
    mailboxes = [mailbox for mailbox in node.mailboxes.all() if not mailbox.imports_running]
    troubles, fixes = {}, []
    for mailbox in mailboxes:
        try:
            fault = consistency.check(mailbox.index)
        except NotFound:
            continue  # It has just been removed.
        except (Refusal, OSError) as error:
            troubles[mailbox] = str(error)
            continue
        if fault is Fault.MESSAGES and (mailbox.inbox.holds_import or not mailbox.is_gmail):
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
    with mailbox.working["drain"], mailbox.working["sync"]:
        consistency.repair(mailbox.index, fault)
        if mailbox.is_gmail:
            # Rows made from the message store have the labels of their fetch. A survey mends that.
            with mailbox.index.changing() as change:
                keep(change, state_of(mailbox.index), cursor=None)
    mailbox.wake(*mailbox.duties["sync"])
