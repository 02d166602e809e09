"""A user's inboxes and their labels."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from api.tool import Caller, tool
from api.tools.common.fields import Arguments, Camel, InInbox
from workers.mail.inbox_health import HealthState
from workers.mail.inboxes import InboxDirectory, InboxSummary
from workers.mail.times import moment_or_none


class InboxEntry(Camel):
    inbox_id: str
    name: str
    address: str
    aliases: list[str]
    source: Literal["gmail", "imap", "import"]
    state: Literal["syncing", "ready", "needs_reconnect"] = Field(
        description="Whether more of its mail is on the way. `health` says if all is well."
    )
    health: HealthState
    problem: str | None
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
def list_inboxes(caller: Caller, request: Arguments, directory: InboxDirectory) -> InboxList:
    """List the user's inboxes, with their addresses, their health and how far each has synced."""
    summaries, coverage = directory.summaries(caller.user_id)
    return InboxList(inboxes=list(map(inbox_entry, summaries)), warnings=coverage.warnings)


@tool()
def list_labels(caller: Caller, request: InInbox, directory: InboxDirectory) -> LabelEntries:
    """List the labels of each inbox."""
    labels, coverage = directory.labels(caller.user_id, request.inbox)
    return LabelEntries(
        labels=[
            LabelEntry(inbox_id=inbox_id, id=label.id, name=label.name, type=label.type)
            for inbox_id, its_labels in labels.items()
            for label in its_labels
        ],
        complete=coverage.complete,
        warnings=coverage.warnings,
    )


def inbox_entry(summary: InboxSummary) -> InboxEntry:
    inbox = summary.inbox
    return InboxEntry(
        inbox_id=inbox.id,
        name=inbox.name,
        address=inbox.address,
        aliases=[address for address in inbox.addresses if address != inbox.address],
        source=inbox.source,
        state=summary.state,
        health=summary.health.state,
        problem=summary.health.problem,
        messages=summary.messages,
        to_fetch=summary.to_fetch,
        synced_at=moment_or_none(summary.synced_at),
    )
