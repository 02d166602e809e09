"""Gmail's "Schedule send", which its web page has and its API does not.

Such mail is listed with its planned time as its date, and `in:scheduled` finds it. Which labels
it has, and whether it keeps its id when it goes or is cancelled, is not known, so the caller says.
"""

from collections.abc import Iterable

from mailpane.simulator.mailbox import Mailbox


def schedule(mailbox: Mailbox, raw: bytes, at: float, labels: Iterable[str] = ("SENT",)) -> str:
    with mailbox.locked():
        id = mailbox.deliver(raw, labels, received_ms=int(at * 1000))
        mailbox.message(id).is_scheduled = True
        return id


def send(mailbox: Mailbox, id: str, *, keep_id: bool = True) -> str:
    """Sends it now. If it keeps its id and had SENT already, history has no record of that."""
    with mailbox.locked():
        message = mailbox.message(id)
        if not keep_id:
            mailbox.delete(id)
            return mailbox.send(message.raw(), message.thread_id)
        message.is_scheduled = False
        mailbox.sent.append(message.raw())
        mailbox.modify(id, add=["SENT"])
        return id


def cancel(mailbox: Mailbox, id: str) -> str:
    """Makes it a draft again, and returns the draft's id."""
    with mailbox.locked():
        message = mailbox.message(id)
        mailbox.delete(id)
        return mailbox.save_draft(message.raw(), thread_id=message.thread_id)


def trash(mailbox: Mailbox, id: str) -> None:
    """Deleting it also cancels it."""
    with mailbox.locked():
        mailbox.message(id).is_scheduled = False
        mailbox.modify(id, add=["TRASH"])
