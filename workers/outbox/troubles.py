"""Actions that were not made, which lists warn of until the user has taken note."""

from dataclasses import dataclass

from index.errors import NotFound
from index.state.outbox import Outbox
from workers.inboxes.mailboxes import Mailboxes


@dataclass(frozen=True)
class Troubles:
    """Dismisses the warnings about a user's failed changes and held sends."""

    mailboxes: Mailboxes
    outbox: Outbox

    def dismiss(self, user_id: str, undo_id: str) -> bool:
        """Returns false if the action still waits for a decision, or did not fail."""
        if not (actions := self.outbox.request(user_id, undo_id)):
            raise NotFound("There is no action with this id.")
        dismissed = [action for action in actions if action.can_dismiss]
        for action in dismissed:
            self.outbox.move(action, action.state, reported=True)
            self.mailboxes.one(user_id, action.inbox_id).reload_troubles()
        return bool(dismissed)
