"""Deleting an account, with all of its data."""

from typing import TYPE_CHECKING

from index.triage.profile import Profile
from workers.accounts.disconnect import Naming, Report, finish_work

if TYPE_CHECKING:
    from workers.node import Node


def deletion_preview(node: "Node", user_id: str, naming: Naming = None) -> list[str]:
    """What deleting would wake and cancel. Without `naming` it holds no mail content."""
    linked = (mailbox for mailbox in node.mailboxes.of(user_id) if mailbox.is_gmail)
    return _sentences([node.linking.preview_disconnect(mailbox) for mailbox in linked], naming)


def delete_account(
    node: "Node", user_id: str, *, force: bool = False, naming: Naming = None
) -> list[str]:
    """Returns what was woken and cancelled. `WorkWouldBeLost` is raised before anything goes.

    The user's row goes last, so that after a crash they can sign in and do it again.
    """
    mailboxes, woken, reports = node.mailboxes, {}, []
    # A dead grant comes first: it is sure to refuse, and no other inbox need be woken for nothing.
    for mailbox in sorted(mailboxes.of(user_id), key=lambda one: not one.inbox.needs_reconnect):
        if mailbox.is_gmail and not force:
            woken[mailbox.id] = finish_work(mailbox, force=False).woken
    node.stores.api_keys.revoke_all(user_id)
    node.stores.consents.revoke_all(user_id)
    while True:
        for mailbox in mailboxes.of(user_id):
            if mailbox.is_gmail:
                reports.append(node.linking.disconnect(mailbox, force=True))
                reports[-1].woken += woken.get(mailbox.id, [])
            if not mailbox.is_removed:
                mailboxes.remove(mailbox)
        with mailboxes.changing:
            # A link or an import that was under way may have added an inbox meanwhile.
            if not mailboxes.of(user_id):
                node.profiles.save(user_id, Profile())  # It is also kept in memory.
                node.users.delete(user_id)
                return _sentences(reports, naming)


def _sentences(reports: list[Report], naming: Naming) -> list[str]:
    return [f"{one.inbox_name}: {line}" for one in reports for line in one.sentences(naming)]
