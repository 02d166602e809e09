"""Subscribing to webhooks, and turning new mail into deliveries."""

import secrets
import threading
from collections.abc import Sequence

from sqlalchemy import Engine

from index.clock import Clock
from index.errors import BadGateway, Invalid, NotFound
from index.state import api_keys, webhooks
from index.state.cipher import Cipher
from index.state.webhooks import Delivery, Subscription, WebhookStore
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs.feed import Batch, NewMailFeed
from workers.options import NodeOptions
from workers.safe_http import NotPublic, SafeHttp, any_web
from workers.webhooks import events
from workers.webhooks.delivery import WebhookSender

EVENT_TYPES = (events.NEW_MESSAGE,)
MAX_ACTIVE = 25


class Webhooks:
    """A user's subscriptions. As a consumer of the new-mail feed, it queues their deliveries."""

    name = webhooks.CONSUMER

    def __init__(
        self,
        engine: Engine,
        store: WebhookStore,
        mailboxes: Mailboxes,
        feed: NewMailFeed,
        options: NodeOptions,
        clock: Clock,
    ) -> None:
        feed.consumers.append(self)
        self._feed = feed
        self.store = store
        self._engine = engine
        self._mailboxes = mailboxes
        self._clock = clock
        self._cipher = Cipher(options.secret_key, "webhook")
        web = any_web() if options.webhook_allow_private else SafeHttp()
        self.sender = WebhookSender(self.store, self._active_user_of, self._cipher, web, clock)
        self._adding = threading.Lock()

    def subscribe(
        self, user_id: str, url: str, event_types: Sequence[str], key_id: int | None
    ) -> tuple[Subscription, str]:
        """The subscription and its secret. `last_error` says if its host cannot be found now."""
        if unknown := [name for name in event_types if name not in EVENT_TYPES]:
            raise Invalid(f"There is no event {unknown[0][:64]!r}. Use {', '.join(EVENT_TYPES)}.")
        warning = None
        try:
            self.sender.web.check(url)
        except NotPublic as refusal:
            raise Invalid(f"A webhook needs a public address. {refusal}") from None
        except BadGateway as refusal:
            warning = str(refusal)  # The name may not be published yet. Each delivery checks it.
        secret = _new_secret()
        subscription = Subscription(
            user_id=user_id,
            url=url,
            event_types=tuple(dict.fromkeys(event_types)),
            sealed_secret=self._cipher.seal(secret),
            created_at=self._clock(),
            last_error=warning,
            made_by=key_id,
        )
        with self._adding:
            if len(self._active(user_id)) >= MAX_ACTIVE:
                raise Invalid(f"A user can have {MAX_ACTIVE} webhooks. Unsubscribe one first.")
            with self._engine.begin() as connection:
                webhooks.add(connection, subscription)
                api_keys.require_unrevoked(connection, key_id)
        for mailbox in self._mailboxes.of(user_id):
            self._feed.begin(mailbox)
        return subscription, secret

    def of(self, user_id: str) -> list[Subscription]:
        """Newest first, with those that have ended."""
        return self.store.of(user_id)

    def rotate_secret(self, user_id: str, subscription_id: str) -> str:
        secret = _new_secret()
        if not self.store.replace_secret(user_id, subscription_id, self._cipher.seal(secret)):
            raise _no_such_webhook()
        return secret

    def one(self, user_id: str, subscription_id: str) -> Subscription:
        for subscription in self._active(user_id):
            if subscription.id == subscription_id:
                return subscription
        raise _no_such_webhook()

    def deliveries(
        self, user_id: str, subscription_id: str, page: slice, *, only_dropped: bool = False
    ) -> tuple[list[tuple[Delivery, events.About]], int]:
        """A page of a webhook's recent deliveries, the latest first, and their total."""
        mine = self.one(user_id, subscription_id)
        found, total = self.store.recent(mine.id, page, only_dropped=only_dropped)
        return [(delivery, self._about(delivery)) for delivery in found], total

    def redeliver(self, user_id: str, subscription_id: str, delivery_id: str) -> None:
        mine = self.one(user_id, subscription_id)
        if not self.store.requeue(mine.id, delivery_id, self._clock()):
            raise NotFound("This delivery is no longer kept.", hint="See webhook_deliveries.")
        self.sender.wake()

    def unsubscribe(self, user_id: str, subscription_id: str) -> bool:
        return self.store.end(user_id, subscription_id)

    def wanted_since(self, mailbox: Mailbox) -> float | None:
        return min((one.created_at for one in self._active(mailbox.inbox.user_id)), default=None)

    def consume(self, batch: Batch) -> None:
        inbox, now = batch.mailbox.inbox, self._clock()
        subscribed = self._active(inbox.user_id)
        owed = [
            Delivery(
                subscription_id=subscription.id,
                inbox_id=inbox.id,
                event_id=events.event_id(inbox.id, mail),
                sealed_body=self._cipher.seal(events.event_json(inbox.id, mail, now)),
                due_at=now,
            )
            for mail in batch.mails
            for subscription in subscribed
        ]
        with self._engine.begin() as connection:
            batch.acknowledge(connection)
            webhooks.enqueue(connection, owed)
        self.sender.wake()

    def _about(self, delivery: Delivery) -> events.About:
        event = self._cipher.unseal(delivery.sealed_body, str)
        return events.about(event) if event else events.About()  # The secret key has changed.

    def _active_user_of(self, inbox_id: str) -> str | None:
        mailbox = self._mailboxes.get(inbox_id)
        return mailbox.inbox.user_id if mailbox and not mailbox.is_suspended else None

    def _active(self, user_id: str) -> list[Subscription]:
        return [one for one in self.of(user_id) if one.active]


def _no_such_webhook() -> NotFound:
    return NotFound("There is no such webhook. It may have been removed.", hint="See webhook_list.")


def _new_secret() -> str:
    return "whsec_" + secrets.token_urlsafe(32)
