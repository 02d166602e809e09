"""Bringing a copy of an import up to date. It has no Gmail history, but the outbox is one."""

from index import snapshot
from index.labels import pack, unpack
from index.records import Origin
from index.state.outbox import Kind, State
from workers.inboxes.mailbox import Mailbox


def replay_local_changes(mailbox: Mailbox) -> None:
    """In order, so that repeating those that the copy has already does no harm."""
    if snapshot.is_just_copied(mailbox.index) and not mailbox.awaits:
        if mailbox.inbox.holds_import:
            _replay(mailbox)
        snapshot.clear_just_copied(mailbox.index)


def _replay(mailbox: Mailbox) -> None:
    actions = mailbox.outbox.in_state(mailbox.id, (State.WRITTEN, State.DONE))
    deltas = [delta for one in actions if one.kind == Kind.LABELS for delta in one.detail.effect]
    for start in range(0, len(deltas), 100):
        with mailbox.index.changing() as change:
            for delta in deltas[start : start + 100]:
                for message in change.held(delta.ids).values():
                    if message.origin == Origin.IMPORT:
                        message.mirror = pack(delta.applied_to(unpack(message.mirror)))
