"""Connecting Gmail accounts, and Gmail's watch on them."""

from datetime import datetime
from operator import not_

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Arguments, InInbox, Snake
from workers.accounts.disconnect import WorkWouldBeLost
from workers.accounts.linked import LinkedAccounts
from workers.mail.subjects import Mail, by_subject
from workers.mail.times import moment_or_none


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
def gmail_connect(caller: Caller, request: Connect, accounts: LinkedAccounts) -> Consent:
    """Begin linking a Gmail account, or renewing one. The user opens auth_url within 10 minutes."""
    auth_url, state = accounts.begin_link(caller.user_id, request.inbox)
    return Consent(auth_url=auth_url, state=state)


@tool(toolset="settings")
def gmail_status(caller: Caller, request: InInbox, accounts: LinkedAccounts) -> Status:
    """Say whether a Gmail account is linked: the one named, else the oldest."""
    if not (mailbox := accounts.oldest(caller.user_id, request.inbox)):
        return Status(connected=False)
    inbox = mailbox.inbox
    return Status(
        connected=not inbox.needs_reconnect,
        email=inbox.address,
        scopes=list(inbox.scopes),
        granted_at=moment_or_none(inbox.granted_at),
        inbox_id=inbox.id,
        warnings=list(map(str, accounts.notices(mailbox))),
    )


@tool(Access.WRITE, toolset="settings", destructive=True)
def gmail_disconnect(caller: Caller, request: Disconnect, accounts: LinkedAccounts) -> Disconnected:
    """Revoke a Gmail grant and delete what was synced. Gmail's mail and imported mail stay.

    Snoozed mail goes back to the inbox first, and waiting sends are cancelled. Show the user a
    `dry_run` first.
    """
    try:
        report = accounts.disconnect(
            caller.user_id, request.inbox, dry_run=request.dry_run, force=request.force
        )
    except WorkWouldBeLost as refusal:
        hint = "Nothing was disconnected. `force: true` disconnects anyway."
        raise WorkWouldBeLost(refusal.text, hint=hint) from None
    if report is None:
        return Disconnected(revoked=False, dry_run=request.dry_run)
    return Disconnected(
        revoked=report.grant == "revoked" and not request.dry_run,
        dry_run=request.dry_run,
        woken=len(report.woken),
        left_archived=[message.id for message in report.left_archived],
        cancelled_sends=[draft.id for draft in report.cancelled_sends],
        warnings=report.sentences(_by_subject_and_id),
    )


@tool(Access.WRITE, toolset="settings")
def gmail_watch_start(caller: Caller, request: InInbox, accounts: LinkedAccounts) -> Watching:
    """Have Gmail push changes as they happen. The watch renews itself."""
    cursor, expires_at = accounts.start_watches(caller.user_id, request.inbox)[0]
    return Watching(watching=True, history_id=cursor, expiration=moment_or_none(expires_at))


@tool(Access.WRITE, toolset="settings")
def gmail_watch_stop(caller: Caller, request: InInbox, accounts: LinkedAccounts) -> Stopped:
    """Stop Gmail's pushes. New mail is then found by polling."""
    accounts.stop_watches(caller.user_id, request.inbox)
    return Stopped(stopped=True)


def _by_subject_and_id(mail: Mail) -> str:
    return f"{by_subject(mail)} ({mail.id})"
