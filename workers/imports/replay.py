"""Bringing a copy of an import up to date. It has no Gmail history, but the outbox is one."""

from index.labels import pack, unpack
from index.state.outbox import Kind, State
from index.store.messages import Origin
from index.store.snapshot import JUST_COPIED
from workers.accounts.mailbox import Mailbox


def replay_local_changes(mailbox: Mailbox) -> None:
    """In order, so that repeating those that the copy has already does no harm."""
    mark = mailbox.index.folder.path / JUST_COPIED
    if mark.exists() and not mailbox.awaits:
        if mailbox.inbox.holds_import:
            _replay(mailbox)
        mark.unlink()


def _replay(mailbox: Mailbox) -> None:
    actions = mailbox.services.outbox.in_state(mailbox.id, (State.WRITTEN, State.DONE))
    deltas = [delta for one in actions if one.kind == Kind.LABELS for delta in one.detail.effect]
    for start in range(0, len(deltas), 100):
        with mailbox.index.changing() as change:
            for delta in deltas[start : start + 100]:
                for message in change.held(delta.ids).values():
                    if message.origin == Origin.IMPORT:
                        message.mirror = pack(delta.applied_to(unpack(message.mirror)))
