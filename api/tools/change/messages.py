"""Changing the labels of messages, and undoing it."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from api.spellings import spellings
from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Camel, CamelArguments, Id, InboxName
from api.tools.common.rows import Row, SearchRow, row_of
from api.tools.read.brief import BriefRow
from workers.mail.coverage import Coverage
from workers.outbox.label_changes import LabelChange, Reason, Skipped
from workers.outbox.preview import preview
from workers.outbox.triage import MAX_MESSAGES, Order, Triage, Verb, ViewVerb
from workers.outbox.undo import Undo, Undone


class Item(CamelArguments):
    # A row of a list can be passed whole. None of its other fields could change what is done.
    ignored: ClassVar[frozenset[str]] = frozenset({*spellings(SearchRow), *spellings(BriefRow)})

    inbox_id: Id | None = None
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
    until: str | None = Field(None, description="An ISO time, for snooze and follow_up.")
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


class SenderCount(Camel):
    address: str
    count: int


class Breakdown(Camel):
    kinds: dict[str, int]
    top_senders: list[SenderCount]
    starred: int
    vip: int
    owed: int


class Changed(Camel):
    undo_id: str | None
    changed: int
    skipped: list[Skip]
    dry_run: bool
    complete: bool
    warnings: list[str]
    sample: list[Row] | None = Field(None, exclude_if=lambda rows: rows is None)
    breakdown: Breakdown | None = Field(None, exclude_if=lambda one: one is None)


class UndoRequest(CamelArguments):
    undo_id: Id | None = Field(None, description="Omitted: your own latest action.")


class UndoResult(Camel):
    undone: bool
    action: str
    summary: str
    changed: int
    conflicts: list[Skip]


@tool(Access.WRITE, destructive=True, app_only=True)
def inbox_view_action(caller: Caller, request: ViewAction, triage: Triage) -> Changed:
    """Change the messages that are selected in the inbox view."""
    order = Order(request.action, request.label_ids, vip_confirmed=request.vip_confirmed)
    return committed(triage.messages(caller, order, _pairs(request.items)))


@tool(Access.WRITE, destructive=True)
def triage_messages(caller: Caller, request: TriageMessages, triage: Triage) -> Changed:
    """Archive, trash, mark, label or snooze messages: those listed, or all that match a query.

    done takes a thread out of the brief. follow_up brings it back at `until` unless answered.
    All can be undone for 7 days. VIP mail is not hidden unless the user confirms. dryRun previews.
    """
    order = Order(request.action, request.label_ids, request.until, request.vip_confirmed)
    if request.query:
        change, coverage = triage.matching(caller, order, request.inbox, request.query)
    else:
        change, coverage = (
            triage.messages(caller, order, _pairs(request.items or [], request.inbox)),
            None,
        )
    return committed(change, coverage, dry_run=request.dry_run)


@tool(Access.WRITE)
def undo_view_action(caller: Caller, request: UndoRequest, undo: Undo) -> UndoResult:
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

    return result(undo.undo(caller, request.undo_id, lambda one: result(one).model_dump_json()))


def committed(
    change: LabelChange, coverage: Coverage | None = None, *, dry_run: bool = False
) -> Changed:
    result = Changed(
        undo_id=None if dry_run else change.undo_id,
        changed=change.changed,
        skipped=_skips(change.skipped),
        dry_run=dry_run,
        complete=coverage.complete if coverage else True,
        warnings=coverage.warnings if coverage else [],
    )
    if dry_run:
        seen = preview(change)
        result.sample = [Row.model_validate(row_of(entry)) for entry in seen.sample]
        senders = [SenderCount(address=address, count=count) for address, count in seen.senders]
        result.breakdown = Breakdown(
            kinds=seen.kinds,
            top_senders=senders,
            starred=seen.starred,
            vip=seen.vip,
            owed=seen.owed,
        )
    else:
        change.commit(result.model_dump_json())
    return result


def _pairs(items: list[Item], inbox: str | None = None) -> list[tuple[str | None, str]]:
    return [(item.inbox_id or inbox, item.message_id) for item in items]


def _skips(skipped: list[Skipped]) -> list[Skip]:
    return [Skip(**one._asdict()) for one in skipped]
