"""A user's inboxes and their labels."""

from datetime import datetime
from typing import Literal

from api.tool import Caller, tool
from api.tools.fields import Arguments, Camel, InInbox, moment_or_none
from index import pages
from index.backlog import Tier
from index.labels import SYSTEM
from index.records import Label
from ingest.sync.progress import progress_of
from workers.coverage import coverage_of, sync_state, synced_at
from workers.mailbox import Mailbox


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


@tool()
def list_inboxes(caller: Caller, request: Arguments) -> InboxList:
    """List the user's inboxes, with their addresses and how far each has synced."""
    mailboxes = caller.node.mailboxes.of(caller.user_id)
    return InboxList(
        inboxes=[_entry(mailbox) for mailbox in mailboxes],
        warnings=coverage_of(mailboxes, Tier.WINDOW).warnings,
    )


def _entry(mailbox: Mailbox) -> InboxEntry:
    inbox = mailbox.inbox
    return InboxEntry(
        inbox_id=inbox.id,
        name=inbox.name,
        address=inbox.address,
        aliases=[address for address in inbox.addresses if address != inbox.address],
        source=inbox.source,
        state=sync_state(mailbox),
        messages=pages.size(mailbox.index),
        to_fetch=progress_of(mailbox.index).left(),
        synced_at=moment_or_none(synced_at(mailbox)),
    )


@tool()
def list_labels(caller: Caller, request: InInbox) -> LabelEntries:
    """List the labels of each inbox."""
    return LabelEntries(
        labels=[
            LabelEntry(inbox_id=mailbox.id, id=label.id, name=label.name, type=label.type)
            for mailbox in caller.node.mailboxes.of(caller.user_id, request.inbox)
            for label in _labels(mailbox)
        ]
    )


def _labels(mailbox: Mailbox) -> list[Label]:
    built_in = {id: Label(id, id, "system") for id in sorted(SYSTEM)}
    return list((built_in | {one.id: one for one in mailbox.index.labels.visible()}).values())
