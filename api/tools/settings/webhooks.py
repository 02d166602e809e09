"""Webhooks. Only REST can change them, so that hostile mail cannot set up forwarding."""

from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import Field, StringConstraints

from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Arguments, Id, InInbox, Paging, Snake
from index.state.webhooks import DeliveryState, Subscription
from workers.accounts.linked import LinkedAccounts
from workers.mail.listing import next_offset
from workers.mail.times import moment, moment_or_none
from workers.options import NodeOptions
from workers.webhooks.subscriptions import Webhooks


class Subscribe(Arguments):
    url: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=2048, pattern=r"^[^\x00-\x1f]+$")
    ] = Field(description="An https address on the public internet.")
    event_types: list[Annotated[str, ANY_CASE]] | None = Field(
        None, max_length=20, description="Only gmail.message.new exists. Empty: all."
    )


class OneSubscription(Arguments):
    subscription_id: Annotated[Id, ANY_CASE]


class ListDeliveries(OneSubscription, Paging):
    only_dropped: bool = Field(False, description="Only those whose every attempt failed.")


class OneDelivery(OneSubscription):
    delivery_id: Annotated[Id, ANY_CASE]


class DeliveryEntry(Snake):
    id: str
    event_id: str
    inbox_id: str
    message_id: str | None
    subject: str | None
    state: DeliveryState
    attempts: int
    last_attempt_at: datetime | None
    last_error: str | None
    next_attempt_at: datetime | None


class Deliveries(Snake):
    deliveries: list[DeliveryEntry]
    total: int
    next_offset: int | None


class Redelivered(Snake):
    queued: bool


class Subscribed(Snake):
    holds_secret: ClassVar[bool] = True

    id: str
    url: str
    event_types: list[str] | None
    active: bool
    secret: str
    warnings: list[str]


class Rotated(Snake):
    holds_secret: ClassVar[bool] = True

    id: str
    secret: str


class Unsubscribed(Snake):
    unsubscribed: bool


class Sub(Snake):
    id: str
    url: str
    event_types: list[str] | None
    active: bool
    created_at: datetime | None
    last_attempt_at: datetime | None
    last_error: str | None


class Subscriptions(Snake):
    subscriptions: list[Sub]


class WebhookSettings(Subscriptions):
    gmail_connected: bool
    gmail_email: str | None
    watching: bool
    watch_expiration: datetime | None
    push_available: bool


@tool(Access.WRITE, toolset="settings", on_mcp=False)
def webhook_subscribe(caller: Caller, request: Subscribe, webhooks: Webhooks) -> Subscribed:
    """Have each new inbox message announced to a URL. The signing secret is shown only now."""
    made, secret = webhooks.subscribe(
        caller.user_id, request.url, request.event_types or (), caller.key_id
    )
    return Subscribed(
        id=made.id,
        url=made.url,
        event_types=list(made.event_types) or None,
        active=True,
        secret=secret,
        warnings=[made.last_error] if made.last_error else [],
    )


@tool(Access.WRITE, toolset="settings", on_mcp=False, destructive=True)
def webhook_unsubscribe(
    caller: Caller, request: OneSubscription, webhooks: Webhooks
) -> Unsubscribed:
    """End a webhook, and drop the deliveries that wait for it. False if unknown or ended."""
    ended = webhooks.unsubscribe(caller.user_id, request.subscription_id)
    return Unsubscribed(unsubscribed=ended)


@tool(Access.WRITE, toolset="settings", on_mcp=False, destructive=True)
def webhook_rotate_secret(caller: Caller, request: OneSubscription, webhooks: Webhooks) -> Rotated:
    """Give a webhook a new signing secret. The old one signs nothing more."""
    secret = webhooks.rotate_secret(caller.user_id, request.subscription_id)
    return Rotated(id=request.subscription_id, secret=secret)


@tool(toolset="settings", on_mcp=False)
def webhook_deliveries(caller: Caller, request: ListDeliveries, webhooks: Webhooks) -> Deliveries:
    """List a webhook's recent deliveries, the latest first: waiting, delivered or dropped."""
    found, total = webhooks.deliveries(
        caller.user_id, request.subscription_id, request.page, only_dropped=request.only_dropped
    )
    entries = [
        DeliveryEntry(
            id=one.id,
            event_id=one.event_id,
            inbox_id=one.inbox_id,
            message_id=about.message_id,
            subject=about.subject,
            state=one.state,
            attempts=one.attempts,
            last_attempt_at=moment_or_none(one.tried_at),
            last_error=one.error,
            next_attempt_at=moment_or_none(one.due_at),
        )
        for one, about in found
    ]
    return Deliveries(deliveries=entries, total=total, next_offset=next_offset(request.page, total))


@tool(Access.WRITE, toolset="settings", on_mcp=False)
def webhook_redeliver(caller: Caller, request: OneDelivery, webhooks: Webhooks) -> Redelivered:
    """Post a recent delivery again, with the same body and ids. One that waits is tried now."""
    webhooks.redeliver(caller.user_id, request.subscription_id, request.delivery_id)
    return Redelivered(queued=True)


@tool(toolset="settings")
def webhook_list(caller: Caller, request: Arguments, webhooks: Webhooks) -> Subscriptions:
    """List the user's webhooks, newest first, ended ones included."""
    return Subscriptions(subscriptions=_rows(webhooks.of(caller.user_id)))


@tool(toolset="settings")
def webhook_settings(
    caller: Caller,
    request: InInbox,
    webhooks: Webhooks,
    accounts: LinkedAccounts,
    options: NodeOptions,
) -> WebhookSettings:
    """Show the webhooks, and whether Gmail pushes for the account named, else the oldest."""
    mailbox = accounts.oldest(caller.user_id, request.inbox)
    return WebhookSettings(
        gmail_connected=mailbox is not None and not mailbox.inbox.needs_reconnect,
        gmail_email=mailbox.inbox.address if mailbox else None,
        watching=mailbox is not None and mailbox.is_watched,
        watch_expiration=moment_or_none(mailbox.inbox.watch_expires_at) if mailbox else None,
        push_available=options.pubsub_topic is not None,
        subscriptions=_rows(webhooks.of(caller.user_id)),
    )


def _rows(subscriptions: list[Subscription]) -> list[Sub]:
    return [
        Sub(
            id=one.id,
            url=one.url,
            event_types=list(one.event_types) or None,
            active=one.active,
            created_at=moment(one.created_at),
            last_attempt_at=moment_or_none(one.last_attempt_at),
            last_error=one.last_error,
        )
        for one in subscriptions
    ]
