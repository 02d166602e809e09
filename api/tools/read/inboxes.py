"""A user's inboxes and their labels."""

from datetime import datetime
from typing import Literal

from api.tool import Caller, tool
from api.tools.common.fields import Arguments, Camel, InInbox, moment_or_none
from index.labels import SYSTEM
from index.query import lists
from index.records import Label
from index.store.backlog import Tier
from ingest.gmail.sync.progress import progress_of
from workers.accounts.mailbox import Mailbox
from workers.mail.coverage import coverage_of, opening, sync_state, synced_at


class InboxEntry(Camel):
    inbox_id: str
    name: str
    address: str
    aliases: list[str]
    source: Literal["gmail", "import"]
    state: Literal["syncing", "ready", "needs_reconnect"]
    messages: int
    to_fetch: int
    synced_at: datetime | None


class InboxList(Camel):
    inboxes: list[InboxEntry]
    warnings: list[str]


class LabelEntry(Camel):
    inbox_id: str
    id: str
    name: str
    type: str


class LabelEntries(Camel):
    labels: list[LabelEntry]
    complete: bool
    warnings: list[str]


@tool()
def list_inboxes(caller: Caller, request: Arguments) -> InboxList:
    """List the user's inboxes, with their addresses and how far each has synced."""
    mailboxes = caller.node.mailboxes.of(caller.user_id)
    coverage = coverage_of(mailboxes, Tier.WINDOW)
    return InboxList(
        inboxes=[_entry(mailbox, mailbox in coverage.opened) for mailbox in mailboxes],
        warnings=coverage.warnings,
    )


def _entry(mailbox: Mailbox, opens: bool) -> InboxEntry:
    inbox = mailbox.inbox
    return InboxEntry(
        inbox_id=inbox.id,
        name=inbox.name,
        address=inbox.address,
        aliases=[address for address in inbox.addresses if address != inbox.address],
        source=inbox.source,
        state=sync_state(mailbox) if opens else "syncing",
        messages=lists.size(mailbox.index) if opens else 0,
        to_fetch=progress_of(mailbox.index).left() if opens else 0,
        synced_at=moment_or_none(synced_at(mailbox)) if opens else None,
    )


@tool()
def list_labels(caller: Caller, request: InInbox) -> LabelEntries:
    """List the labels of each inbox."""
    coverage = opening(caller.node.mailboxes.of(caller.user_id, request.inbox))
    return LabelEntries(
        labels=[
            LabelEntry(inbox_id=mailbox.id, id=label.id, name=label.name, type=label.type)
            for mailbox in coverage.readable()
            for label in _labels(mailbox)
        ],
        complete=coverage.complete,
        warnings=coverage.warnings,
    )


def _labels(mailbox: Mailbox) -> list[Label]:
    built_in = {id: Label(id, id, "system") for id in sorted(SYSTEM)}
    return list((built_in | {one.id: one for one in mailbox.index.labels.visible()}).values())
