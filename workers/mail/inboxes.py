"""A user's inboxes: how far each has synced, and its labels."""

from dataclasses import dataclass
from typing import NamedTuple

from index.labels import SYSTEM
from index.records import Label, Tier
from index.state.inboxes import Inbox
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import (
    Coverage,
    SyncState,
    coverage_of,
    open_mailboxes,
    sync_state,
    synced_at,
)
from workers.mail.inbox_health import InboxHealth, health_of, holdings_of


class InboxSummary(NamedTuple):
    """The defaults describe an inbox whose files do not open."""

    inbox: Inbox
    health: InboxHealth
    state: SyncState = "syncing"
    messages: int = 0
    to_fetch: int = 0
    synced_at: float | None = None


@dataclass(frozen=True)
class InboxDirectory:
    """Lists a user's inboxes and their labels."""

    mailboxes: Mailboxes

    def summaries(self, user_id: str) -> tuple[list[InboxSummary], Coverage]:
        mailboxes = self.mailboxes.of(user_id)
        coverage = coverage_of(mailboxes, Tier.WINDOW)
        return [
            _summary(one)
            if one in coverage.opened
            else InboxSummary(one.inbox, health_of(one, None))
            for one in mailboxes
        ], coverage

    def labels(self, user_id: str, inbox: str | None) -> tuple[dict[str, list[Label]], Coverage]:
        """By inbox id."""
        coverage = open_mailboxes(self.mailboxes.of(user_id, inbox))
        return {mailbox.id: _labels(mailbox) for mailbox in coverage.readable()}, coverage


def _summary(mailbox: Mailbox) -> InboxSummary:
    held, left = mailbox.index.size(), mailbox.provider.progress().left()
    health = health_of(mailbox, holdings_of(mailbox))
    return InboxSummary(mailbox.inbox, health, sync_state(mailbox), held, left, synced_at(mailbox))


def _labels(mailbox: Mailbox) -> list[Label]:
    built_in = {id: Label(id, id, "system") for id in sorted(SYSTEM)}
    return list((built_in | {one.id: one for one in mailbox.index.labels.visible()}).values())
