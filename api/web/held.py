"""Held changes, in words for the person who must decide on them."""

from dataclasses import dataclass

from index.state.outbox import WAKE, Action, Kind
from workers.inboxes.mailbox import Mailbox
from workers.mail.subjects import by_subject, drafts_named, messages_named

SUBJECTS_SHOWN = 3
_DRAFT_TITLES = {
    Kind.CREATE_DRAFT: "Make a draft",
    Kind.UPDATE_DRAFT: "Edit a draft",
    Kind.DISCARD_DRAFT: "Discard a draft",
}


@dataclass
class HeldRequest:
    """All that one request left held, such as a snooze and its end, in any number of inboxes."""

    undo_id: str
    title: str
    client: str
    asked_at: float
    subjects: list[str]
    more: int
    wakes_at: float | None
    only_wakes: bool


def held_requests(mailboxes: list[Mailbox]) -> list[HeldRequest]:
    parts: dict[str, list[tuple[Mailbox, Action]]] = {}
    for mailbox in mailboxes:
        for action in mailbox.outbox.held_changes(mailbox.id):
            parts.setdefault(action.id, []).append((mailbox, action))
    return [_described(its) for its in parts.values()]


def _described(parts: list[tuple[Mailbox, Action]]) -> HeldRequest:
    mailbox, first = parts[0]
    ids = list(dict.fromkeys((one, id) for one, action in parts for id in action.message_ids))
    mail = [named for one, id in ids[:SUBJECTS_SHOWN] for named in messages_named(one, [id])]
    if first.draft_id:
        mail = drafts_named(mailbox, [first.draft_id])
    verb = "snooze" if first.verb == WAKE else first.verb
    return HeldRequest(
        undo_id=first.id,
        title=_DRAFT_TITLES.get(first.kind, verb.replace("_", " ").capitalize()),
        client=first.client,
        asked_at=first.created_at,
        subjects=list(map(by_subject, mail)),
        more=max(0, len(ids) - SUBJECTS_SHOWN),
        wakes_at=next((action.due_at for _, action in parts if action.verb == WAKE), None),
        only_wakes=all(action.verb == WAKE for _, action in parts),
    )
