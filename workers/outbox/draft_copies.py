"""Gmail's copy of a draft. It differs from what was written, as Gmail rewrites what it stores."""

import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from index.errors import Refusal
from index.state.outbox import Action, Kind, State
from ingest.compose import Letter, read_letter
from ingest.mime import html_to_text
from ingest.provider import Fetched, Gone
from workers.inboxes.mailbox import Mailbox


def signs_of(letter: Letter) -> list[str]:
    """Hashes of what survives the rewriting. Two copies of one letter share at least one."""
    texts = [letter.text, *([html_to_text(letter.html)] if letter.html else [])]
    gists = ([_heading(letter), "".join(text.split())] for text in texts)
    return [sha256(json.dumps(gist).encode()).hexdigest() for gist in gists]


def has_signs(letter: Letter, signs: list[str]) -> bool:
    return not set(signs).isdisjoint(signs_of(letter))


def grew_from(theirs: Letter, ours: Letter) -> bool:
    """Whether `theirs` is our letter, as Gmail stored it or as someone has since added to it."""
    if theirs.message_id == ours.message_id or has_signs(theirs, signs_of(ours)):
        return True
    words = " ".join(ours.text.split())
    has_our_words = bool(words) and words in " ".join(theirs.text.split())
    return has_our_words and _heading(theirs) == _heading(ours)


def read_back(mailbox: Mailbox, draft_id: str) -> Fetched | None:
    """Index the draft as Gmail has it, since revisions are checked against that. None if gone."""
    with mailbox.provider.lock:
        try:
            message = mailbox.provider.drafts.get(draft_id)
        except Gone:
            message = None
        mailbox.provider.drafts.store(draft_id, message)
    return message


def index_afresh(mailbox: Mailbox, draft_id: str) -> None:
    """As `read_back`, also where Gmail has other bytes under a message id that is indexed."""
    with mailbox.provider.lock:
        message = mailbox.provider.drafts.get(draft_id)
        mailbox.provider.drafts.store(draft_id, None)
        mailbox.provider.drafts.store(draft_id, message)


def drafts_since(mailbox: Mailbox, action: Action) -> Iterator[tuple[str, Letter]]:
    """The drafts that could be the result of this action's call, whose answer was lost."""
    for draft in mailbox.provider.drafts.refresh():
        if draft.draft_id in action.detail.existing:
            continue
        made = mailbox.outbox.of_draft(action.user_id, draft.draft_id, Kind.CREATE_DRAFT)
        if all(other.inbox_id != mailbox.id for other in made):
            with suppress(Gone, Refusal):
                message = mailbox.provider.drafts.get(draft.draft_id)
                yield draft.draft_id, read_letter(message.raw)


def sent_since(mailbox: Mailbox, action: Action) -> Iterator[Letter]:
    """The latest mail that was sent from outside Mailpane since this action began."""
    sends = mailbox.outbox.in_state(mailbox.id, [State.DONE], Kind.SEND)
    ours = {send.detail.message_id for send in sends}
    for raw in mailbox.provider.drafts.sent_since(action.started_at or action.created_at, ours):
        with suppress(Refusal):
            yield read_letter(raw)


def _heading(letter: Letter) -> object:
    people = [person.address.lower() for person in (*letter.to, *letter.cc, *letter.bcc)]
    return people, letter.subject, [file.id for file in letter.files]
