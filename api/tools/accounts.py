"""Connecting Gmail accounts, and Gmail's watch on them."""

from datetime import datetime

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.fields import Arguments, InInbox, Snake, moment_or_none
from index.errors import NotFound
from workers import watching
from workers.asking import asking_gmail
from workers.coverage import coverage_of
from workers.mailbox import Mailbox
from workers.mailboxes import only
from workers.outbox.drain import unfinished


class Connect(Arguments):
    inbox: str | None = Field(None, max_length=320, description="The address or inbox to suggest.")


class Consent(Snake):
    auth_url: str
    state: str


class Status(Snake):
    connected: bool
    email: str | None = None
    scopes: list[str] = Field([])
    granted_at: datetime | None = None
    inbox_id: str | None = None
    warnings: list[str] = Field([])


class Disconnected(Snake):
    revoked: bool
    warnings: list[str] = Field([], exclude_if=lambda warnings: not warnings)


class Watching(Snake):
    watching: bool
    history_id: str | None
    expiration: datetime | None


class Stopped(Snake):
    stopped: bool


@tool(Access.LINK, toolset="settings")
def gmail_connect(caller: Caller, request: Connect) -> Consent:
    """Begin linking a Gmail account, or renewing one. The user opens auth_url within 10 minutes."""
    hint = request.inbox and request.inbox.strip()
    if hint and "@" not in hint:
        hint = caller.node.mailboxes.one(caller.user_id, hint).inbox.address
    auth_url, state = caller.node.linking.begin(caller.user_id, login_hint=hint or None)
    return Consent(auth_url=auth_url, state=state)


@tool(toolset="settings")
def gmail_status(caller: Caller, request: InInbox) -> Status:
    """Say whether a Gmail account is linked: the one named, else the oldest."""
    linked = _linked(caller, request)
    if not linked:
        return Status(connected=False)
    inbox = linked[0].inbox
    return Status(
        connected=not inbox.needs_reconnect,
        email=inbox.address,
        scopes=list(inbox.scopes),
        granted_at=moment_or_none(inbox.granted_at),
        inbox_id=inbox.id,
        warnings=coverage_of(linked[:1], None).warnings,
    )


@tool(Access.WRITE, toolset="settings", destructive=True)
def gmail_disconnect(caller: Caller, request: InInbox) -> Disconnected:
    """Revoke a Gmail grant and delete what was synced. Gmail's mail and imported mail stay."""
    linked = _linked(caller, request)
    if not linked:
        return Disconnected(revoked=False)
    meant = linked if request.inbox else caller.node.mailboxes.of(caller.user_id)
    mailbox = only(meant)
    warnings = unfinished(mailbox)
    caller.node.linking.disconnect(mailbox)
    return Disconnected(revoked=True, warnings=warnings)


@tool(Access.WRITE, toolset="settings")
def gmail_watch_start(caller: Caller, request: InInbox) -> Watching:
    """Have Gmail push changes as they happen. The watch renews itself."""
    watches = []
    for mailbox in _some_linked(caller, request):
        with asking_gmail(mailbox):
            watches.append(watching.start(mailbox))
    history_id, expires_at = watches[0]
    return Watching(
        watching=True, history_id=str(history_id), expiration=moment_or_none(expires_at)
    )


@tool(Access.WRITE, toolset="settings")
def gmail_watch_stop(caller: Caller, request: InInbox) -> Stopped:
    """Stop Gmail's pushes. New mail is then found by polling."""
    for mailbox in _some_linked(caller, request):
        with asking_gmail(mailbox):
            watching.stop(mailbox, caller.node.linking.sharing_account(mailbox))
    return Stopped(stopped=True)


def _linked(caller: Caller, request: InInbox) -> list[Mailbox]:
    mailboxes, typed = caller.node.mailboxes, (request.inbox or "").strip().lower()
    named = mailboxes.of(caller.user_id, request.inbox)
    # An import that was not adopted can have the account's address as its name.
    by_address = [one for one in mailboxes.of(caller.user_id) if one.inbox.address == typed]
    return [one for one in named if one.is_gmail] or [one for one in by_address if one.is_gmail]


def _some_linked(caller: Caller, request: InInbox) -> list[Mailbox]:
    if linked := _linked(caller, request):
        return linked
    raise NotFound("No Gmail account is linked here. Link one with gmail_connect.")
