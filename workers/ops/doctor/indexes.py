"""Checking each inbox's files. Damage that this finds is repaired, by the job or by `--fix`."""

from functools import partial

from index.errors import NotFound, Refusal
from index.snapshot import left_as_found
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs.repair import repair_now
from workers.mail.coverage import lost_mail
from workers.ops.doctor.finding import Finding, inboxes, listing


def indexes(loaded: Mailboxes) -> Finding:
    mailboxes = [mailbox for mailbox in loaded.all() if not mailbox.imports_running]
    troubles, fixes = {}, []
    for mailbox in mailboxes:
        try:
            with left_as_found(mailbox.index):
                fault = mailbox.index.check()
        except NotFound:
            continue  # It has just been removed.
        except (Refusal, OSError) as error:
            troubles[mailbox] = str(error)
            continue
        if fault:
            troubles[mailbox] = f"{fault} {mailbox.repair.error or ''}".strip()
            fixes.append(partial(repair_now, mailbox))
        elif lost_mail(mailbox):
            troubles[mailbox] = "Damage cost it imported mail: import again, or restore a backup."
    if not troubles:
        return Finding("pass", f"The files of {inboxes(len(mailboxes))} are sound, and agree.")
    advice = "A repair rebuilds an index, and fetches again what a message store has lost."
    message = f"The files of {inboxes(len(troubles))} are at fault."
    return Finding("fail", message, listing(advice, troubles), fixes)
