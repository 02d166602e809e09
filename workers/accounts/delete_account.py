"""Deleting an account, with all of its data."""

from index.state.stores import Stores
from index.triage.profile import Profile
from workers.accounts.connect import Connector
from workers.accounts.disconnect import Naming, Report
from workers.inboxes.mailboxes import Mailboxes


class AccountDeletion:
    """Disconnects a user's inboxes and erases all that this server holds for them."""

    def __init__(self, stores: Stores, mailboxes: Mailboxes, connector: Connector) -> None:
        self._stores = stores
        self._mailboxes = mailboxes
        self._connector = connector

    def preview(self, user_id: str) -> list[str]:
        """What deleting would wake and cancel. It holds no mail content."""
        linked = (one for one in self._mailboxes.of(user_id) if not one.inbox.is_import)
        return _sentences([self._connector.preview_disconnect(one) for one in linked], None)

    def delete(self, user_id: str, *, force: bool = False, naming: Naming = None) -> list[str]:
        """Returns what was woken and cancelled. `WorkWouldBeLost` is raised before anything goes.

        The user's row goes last, so that after a crash they can sign in and do it again.
        """
        stores, mailboxes, woken, reports = self._stores, self._mailboxes, {}, []
        # An inbox with a dead grant is sure to refuse, so it goes before any snooze is woken.
        for mailbox in sorted(mailboxes.of(user_id), key=lambda one: not one.inbox.needs_reconnect):
            if not mailbox.inbox.is_import and not force:
                woken[mailbox.id] = self._connector.finish_work(mailbox, force=False).woken
        stores.api_keys.revoke_all(user_id)
        stores.consents.revoke_all(user_id)
        while True:
            for mailbox in mailboxes.of(user_id):
                if not mailbox.inbox.is_import:
                    reports.append(self._connector.disconnect(mailbox, force=True))
                    reports[-1].woken += woken.get(mailbox.id, [])
                if not mailbox.is_removed:
                    mailboxes.remove(mailbox)
            with mailboxes.changing:
                # A link or an import that was under way may have added an inbox meanwhile.
                if not mailboxes.of(user_id):
                    stores.profiles.save(user_id, Profile())  # It is also kept in memory.
                    stores.users.delete(user_id)
                    return _sentences(reports, naming)


def _sentences(reports: list[Report], naming: Naming) -> list[str]:
    return [f"{one.inbox_name}: {line}" for one in reports for line in one.sentences(naming)]
