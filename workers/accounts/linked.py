"""A user's linked accounts, as tools name them: their state, their watch, and leaving them."""

from dataclasses import dataclass

from index.errors import NotFound
from index.notice import Notice
from ingest.provider import Watch
from workers.accounts.connect import Connector
from workers.accounts.disconnect import Report
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, only
from workers.inboxes.provider_errors import calling_provider
from workers.jobs import watch
from workers.mail.coverage import coverage_of


@dataclass(frozen=True)
class LinkedAccounts:
    """Acts on the account that `inbox` names, or else on the user's oldest or only one."""

    mailboxes: Mailboxes
    connector: Connector

    def begin_link(self, user_id: str, hint: str | None) -> tuple[str, str]:
        """`hint` is the address to suggest at Google, or an inbox whose address that is."""
        if (hint := hint and hint.strip()) and "@" not in hint:
            hint = self.mailboxes.one(user_id, hint).inbox.address
        for mailbox in self.mailboxes.of(user_id):
            if mailbox.inbox.source == "imap" and mailbox.inbox.address == (hint or "").lower():
                return mailbox.links.reconnect(mailbox.inbox), ""  # No tool takes a password.
        return self.connector.begin(user_id, login_hint=hint or None)

    def oldest(self, user_id: str, inbox: str | None) -> Mailbox | None:
        return next(iter(self._linked(user_id, inbox)), None)

    def notices(self, mailbox: Mailbox) -> list[Notice]:
        return coverage_of([mailbox], None).notices

    def disconnect(
        self, user_id: str, inbox: str | None, *, dry_run: bool, force: bool
    ) -> Report | None:
        """None if no account is linked. A user with several inboxes must name one."""
        if not (linked := self._linked(user_id, inbox)):
            return None
        mailbox = only(linked if inbox else self.mailboxes.of(user_id))
        if dry_run:
            return self.connector.preview_disconnect(mailbox)
        return self.connector.disconnect(mailbox, force=force)

    def start_watches(self, user_id: str, inbox: str | None) -> list[Watch]:
        watches = []
        for mailbox in self._at_least_one(user_id, inbox):
            with calling_provider(mailbox):
                watches.append(watch.start(mailbox))
        return watches

    def stop_watches(self, user_id: str, inbox: str | None) -> None:
        for mailbox in self._at_least_one(user_id, inbox):
            with calling_provider(mailbox):
                watch.stop(mailbox)

    def _linked(self, user_id: str, inbox: str | None) -> list[Mailbox]:
        named, typed = self.mailboxes.of(user_id, inbox), (inbox or "").strip().lower()
        linked = [one for one in self.mailboxes.of(user_id) if not one.inbox.is_import]
        # An import that was not adopted can have the account's address as its name.
        by_address = [one for one in linked if one.inbox.address == typed]
        return [one for one in linked if one in named] or by_address

    def _at_least_one(self, user_id: str, inbox: str | None) -> list[Mailbox]:
        if linked := self._linked(user_id, inbox):
            return linked
        raise NotFound("No account is linked here.", hint="Link one with gmail_connect.")
