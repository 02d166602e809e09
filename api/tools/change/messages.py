"""Changing the labels of messages, and undoing it."""

from collections import defaultdict
from datetime import UTC
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Camel, CamelArguments, Id, InboxName
from api.tools.common.rows import with_cards
from api.tools.common.times import time_typed, zone_of
from api.tools.read.search import query_for
from index.clock import DAY
from index.errors import Invalid, TooLarge
from index.labels import DISCARDED, INBOX, PLACES, READ_ONLY, SPAM, STARRED, TRASH, UNREAD, Labels
from workers.accounts.mailbox import Mailbox
from workers.mail.coverage import Coverage
from workers.mail.search import find
from workers.outbox.label_changes import LabelChange, Reason, Skipped
from workers.outbox.labels import label_ids
from workers.outbox.undo import Undone, undo

MAX_MESSAGES = 10_000
LONGEST_SNOOZE = 10 * 365 * DAY

ViewVerb = Literal["archive", "trash", "spam", "star", "unstar", "read", "unread", "label"]
Verb = Literal[ViewVerb, "unlabel", "snooze"]

_ADDS = {"trash": TRASH, "spam": SPAM, "star": STARRED, "unread": UNREAD}
_REMOVES = {"archive": INBOX, "snooze": INBOX, "unstar": STARRED, "read": UNREAD}


class Item(CamelArguments):
    inbox_id: Id
    message_id: Id


class Change(CamelArguments):
    label_ids: list[Id] = Field([], max_length=100, description="Ids or names, to (un)label with.")
    vip_confirmed: bool = Field(False, description="True only if the user confirmed, for VIP mail.")


class ViewAction(Change):
    action: Annotated[ViewVerb, ANY_CASE]
    items: list[Item] = Field(max_length=MAX_MESSAGES)


class TriageMessages(Change):
    action: Annotated[Verb, ANY_CASE]
    items: list[Item] | None = Field(None, max_length=MAX_MESSAGES)
    query: str | None = Field(None, description="In place of items: all that match, as in search.")
    inbox: InboxName = None
    until: str | None = Field(None, description="For snooze: the ISO time to come back at.")
    dry_run: bool = False

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> Self:
        if not "".join(filter(str.isprintable, self.query or "")).strip():
            self.query = None  # Invisible characters alone would match all mail.
        if (self.items and self.query) or (self.items is None and not self.query):
            raise ValueError("Give either `items` or `query`.")
        return self


class Skip(Camel):
    inbox_id: str
    message_id: str
    reason: Reason


class Changed(Camel):
    undo_id: str | None
    changed: int
    skipped: list[Skip]
    dry_run: bool
    complete: bool
    warnings: list[str]


class Undo(CamelArguments):
    undo_id: Id | None = Field(None, description="Omitted: your own latest action.")


class UndoResult(Camel):
    undone: bool
    action: str
    summary: str
    changed: int
    conflicts: list[Skip]


@tool(Access.WRITE, destructive=True, app_only=True)
def inbox_view_action(caller: Caller, request: ViewAction) -> Changed:
    """Change the messages that are selected in the inbox view."""
    return triage_messages(caller, TriageMessages.model_construct(**dict(request)))


@tool(Access.WRITE, destructive=True)
def triage_messages(caller: Caller, request: TriageMessages) -> Changed:
    """Archive, trash, mark, label or snooze messages: those listed, or all that match a query.

    It shows at once and can be undone for 7 days. Nothing is deleted for good. Archive, trash and
    spam skip VIP mail unless the user confirms. `dryRun` only counts.
    """
    until = _snooze_end(caller, request)
    if (request.action in ("label", "unlabel")) != bool(request.label_ids):
        raise Invalid("`labelIds` goes with the actions label and unlabel, which need it.")
    chosen, coverage = _chosen(caller, request)
    change = LabelChange(caller, request.action)
    for mailbox, ids in chosen.items():
        add, remove = _labels(mailbox, request)
        hides = until is None and (INBOX in remove or not add.isdisjoint(DISCARDED))
        spare_vips = hides and not request.vip_confirmed
        change.add(mailbox, ids, add, remove, spare_vips=spare_vips, until=until)
    result = Changed(
        undo_id=None if request.dry_run else change.undo_id,
        changed=change.changed,
        skipped=_skips(change.skipped),
        dry_run=request.dry_run,
        complete=coverage.complete,
        warnings=coverage.warnings,
    )
    if not request.dry_run:
        change.commit(result.model_dump_json())
    return result


@tool(Access.WRITE)
def undo_view_action(caller: Caller, request: Undo) -> UndoResult:
    """Undo a label change or a draft edit, or cancel a scheduled send. It works once, for 7 days.

    Only what really changed is restored. Mail that was changed again since is left alone.
    """

    def result(undone: Undone) -> UndoResult:
        return UndoResult(
            undone=True,
            action=undone.action,
            summary=undone.summary,
            changed=undone.changed,
            conflicts=_skips(undone.conflicts),
        )

    return result(undo(caller, request.undo_id, lambda undone: result(undone).model_dump_json()))


def _chosen(caller: Caller, request: TriageMessages) -> tuple[dict[Mailbox, list[str]], Coverage]:
    mailboxes, chosen = caller.node.mailboxes, defaultdict(list)
    if not request.query:
        for item in request.items or ():
            chosen[mailboxes.one(caller.user_id, item.inbox_id)].append(item.message_id)
        return chosen, Coverage()
    query = query_for(caller, request.query, in_inbox=request.action in ("archive", "snooze"))
    found = find(mailboxes.of(caller.user_id, request.inbox), query, MAX_MESSAGES + 1, fetch=False)
    if len(found.hits) > MAX_MESSAGES:
        raise TooLarge(
            f"More than {MAX_MESSAGES:,} messages match. Narrow the query, as with before:."
        )
    for mailbox, card, _ in with_cards(found.hits):
        chosen[mailbox].append(card.id)
    return chosen, found.coverage


def _labels(mailbox: Mailbox, request: TriageMessages) -> tuple[Labels, Labels]:
    named, none = label_ids(mailbox, request.label_ids), frozenset[str]()
    if fixed := named & READ_ONLY:
        raise Invalid(f"Only Gmail can set or remove {min(fixed)}.")
    if request.action == "label" and len(named & PLACES) > 1:
        raise Invalid("A message can be in only one of INBOX, SPAM and TRASH.")
    if request.action in _ADDS:
        return frozenset({_ADDS[request.action]}), none
    if request.action in _REMOVES:
        return none, frozenset({_REMOVES[request.action]})
    return (named, none) if request.action == "label" else (none, named)


def _snooze_end(caller: Caller, request: TriageMessages) -> float | None:
    if request.action != "snooze":
        return None
    if not request.until:
        raise Invalid("A snooze needs `until`, such as 2026-03-25T09:00:00Z.")
    until, now = time_typed(request.until, "until", zone_of(caller) or UTC), caller.node.clock()
    if not now < until < now + LONGEST_SNOOZE:
        raise Invalid("`until` must be in the future, by at most ten years.")
    return until


def _skips(skipped: list[Skipped]) -> list[Skip]:
    return [Skip(**one._asdict()) for one in skipped]
