"""A provider's notifications that an account has changed."""

from collections.abc import Callable

from workers.inboxes.mailboxes import Mailboxes


class Pushes:
    """Wakes the sync of every inbox that is linked to the account, on whichever node."""

    def __init__(
        self,
        mailboxes: Mailboxes,
        count: Callable[[], None],
        forward: Callable[[str], None] | None,
    ) -> None:
        self._mailboxes = mailboxes
        self._count = count
        self._forward = forward

    def notify(self, address: str, *, pass_on: bool = True) -> None:
        """The notification's history id is ignored: sync resumes from the stored cursor."""
        self._count()
        for mailbox in self._mailboxes.all():
            if mailbox.inbox.address == address and not mailbox.inbox.is_import:
                mailbox.wake(mailbox.history)
        if self._forward and pass_on:
            self._forward(address)
