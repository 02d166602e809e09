"""Deleting an account, with all of its data."""

from typing import TYPE_CHECKING

from index.profile import Profile
from index.state.consents import Consents
from index.state.keys import Keys

if TYPE_CHECKING:
    from workers.node import Node


def delete_account(node: "Node", user_id: str) -> None:
    """The user's row goes last, so that after a crash they can sign in and do it again."""
    Keys(node.engine, node.clock).revoke_all(user_id)
    Consents(node.engine, node.clock).revoke_all(user_id)
    mailboxes = node.mailboxes
    while True:
        for mailbox in mailboxes.of(user_id):
            if mailbox.is_gmail:
                node.linking.disconnect(mailbox)
            if not mailbox.is_removed:
                mailboxes.remove(mailbox)
        with mailboxes.changing:
            # A link or an import that was under way may have added an inbox meanwhile.
            if not mailboxes.of(user_id):
                node.profiles.save(user_id, Profile())  # It is also kept in memory.
                return node.users.delete(user_id)
