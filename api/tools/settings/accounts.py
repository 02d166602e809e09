"""Connecting Gmail accounts, and Gmail's watch on them."""

from datetime import datetime
from operator import not_

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Arguments, InInbox, Snake, moment_or_none
from index.errors import NotFound
from workers.accounts.disconnect import Mail, WorkWouldBeLost, by_subject
from workers.accounts.mailbox import Mailbox
from workers.accounts.mailboxes import only
from workers.accounts.provider_errors import asking_gmail
from workers.jobs import watch
from workers.mail.coverage import coverage_of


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


class Disconnect(InInbox):
    dry_run: bool = Field(False, description="Only say what would be woken and cancelled.")
    force: bool = Field(
        False, description="Go on though snoozed mail stays archived. Only if the user confirms."
    )


class Disconnected(Snake):
    """All but `revoked` is left out when empty or false."""

    revoked: bool = Field(description="Google confirmed it. If not, `warnings` says what to do.")
    dry_run: bool = Field(False, exclude_if=not_)
    woken: int = Field(0, exclude_if=not_, description="Snoozed messages put back in the inbox.")
    left_archived: list[str] = Field([], exclude_if=not_, description="Snoozed messages' ids.")
    cancelled_sends: list[str] = Field([], exclude_if=not_, description="Their drafts' ids.")
    warnings: list[str] = Field([], exclude_if=not_)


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
def gmail_disconnect(caller: Caller, request: Disconnect) -> Disconnected:
    """Revoke a Gmail grant and delete what was synced. Gmail's mail and imported mail stay.

    Snoozed mail goes back to the inbox first, and waiting sends are cancelled. Show the user a
    `dry_run` first.
    """
    linked = _linked(caller, request)
    if not linked:
        return Disconnected(revoked=False, dry_run=request.dry_run)
    meant = linked if request.inbox else caller.node.mailboxes.of(caller.user_id)
    mailbox = only(meant)
    linking = caller.node.linking
    try:
        if request.dry_run:
            report = linking.preview_disconnect(mailbox)
        else:
            report = linking.disconnect(mailbox, force=request.force)
    except WorkWouldBeLost as refusal:
        advice = "Nothing was disconnected. `force: true` disconnects anyway."
        raise WorkWouldBeLost(f"{refusal} {advice}") from None
    return Disconnected(
        revoked=report.grant == "revoked" and not request.dry_run,
        dry_run=request.dry_run,
        woken=len(report.woken),
        left_archived=[message.id for message in report.left_archived],
        cancelled_sends=[draft.id for draft in report.cancelled_sends],
        warnings=report.sentences(_by_subject_and_id),
    )


@tool(Access.WRITE, toolset="settings")
def gmail_watch_start(caller: Caller, request: InInbox) -> Watching:
    """Have Gmail push changes as they happen. The watch renews itself."""
    watches = []
    for mailbox in _some_linked(caller, request):
        with asking_gmail(mailbox):
            watches.append(watch.start(mailbox))
    history_id, expires_at = watches[0]
    return Watching(
        watching=True, history_id=str(history_id), expiration=moment_or_none(expires_at)
    )


@tool(Access.WRITE, toolset="settings")
def gmail_watch_stop(caller: Caller, request: InInbox) -> Stopped:
    """Stop Gmail's pushes. New mail is then found by polling."""
    for mailbox in _some_linked(caller, request):
        with asking_gmail(mailbox):
            watch.stop(mailbox, caller.node.linking.sharing_account(mailbox))
    return Stopped(stopped=True)


def _by_subject_and_id(mail: Mail) -> str:
    return f"{by_subject(mail)} ({mail.id})"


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
