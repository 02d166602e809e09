"""Who asked for a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from index.state.idempotency import Claim
from index.state.outbox import Action, Kind
from workers.inboxes.mailbox import Mailbox


@dataclass(frozen=True, kw_only=True)
class Requester:
    """Whoever asks for a change: a tool's caller, a signed-in page or a rule."""

    user_id: str
    client: str
    """The name of the key, app or rule, for the record of who did what."""
    actor: str = ""
    """Tells this key, app or browser from the user's others, as `client` cannot."""
    method: str = "session"
    """How they signed in: api_key, owner_token, oauth or session."""
    scopes: Sequence[str] = ()
    claim: Claim | None = None
    """The idempotency key of a write. Record it in the transaction that makes the change."""

    def action(self, mailbox: Mailbox, kind: Kind, verb: str, **fields: Any) -> Action:
        """A new action, recorded as theirs."""
        return Action(
            user_id=self.user_id,
            inbox_id=mailbox.id,
            kind=kind,
            verb=verb,
            client=self.client,
            actor=self.actor,
            created_at=mailbox.clock(),
            **fields,
        )
