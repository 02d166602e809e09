"""A node's webhooks: subscribing, and passing each inbox's new mail to the courier."""

import logging
import secrets
import threading
from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary

from sqlalchemy import Engine

from index.clock import Clock
from index.errors import BadGateway, Invalid, NotFound
from index.query.statistics import edition
from index.state import api_keys, webhooks
from index.state.cipher import Cipher
from index.state.webhooks import Subscription, WebhookStore
from workers.accounts.mailbox import Mailbox
from workers.accounts.mailboxes import Mailboxes
from workers.jobs.queue import type_and_place
from workers.options import NodeOptions
from workers.safe_http import NotPublic, SafeHttp, any_web
from workers.webhooks import events
from workers.webhooks.delivery import WebhookSender

log = logging.getLogger(__name__)

EVENT_TYPES = (events.NEW_MESSAGE,)
MAX_ACTIVE = 25
_UNTIL_SUBSCRIBED = object()
"""Most users have no webhook, and their pushes then cost the state database nothing."""


class Webhooks:
    def __init__(
        self, engine: Engine, mailboxes: Mailboxes, options: NodeOptions, clock: Clock
    ) -> None:
        self.store = WebhookStore(engine)
        self._engine = engine
        self._mailboxes = mailboxes
        self._clock = clock
        self._cipher = Cipher(options.secret_key, "webhook")
        web = any_web() if options.webhook_allow_private else SafeHttp()
        self.courier = WebhookSender(self.store, self._active_user_of, self._cipher, web, clock)
        self._adding = threading.Lock()
        self._collected: WeakKeyDictionary[Mailbox, Hashable] = WeakKeyDictionary()

    def subscribe(
        self, user_id: str, url: str, event_types: Sequence[str], key_id: int | None
    ) -> tuple[Subscription, str]:
        """The subscription and its secret. `last_error` says if its host cannot be found now."""
        if unknown := [name for name in event_types if name not in EVENT_TYPES]:
            raise Invalid(f"There is no event {unknown[0][:64]!r}. Use {', '.join(EVENT_TYPES)}.")
        doubt = None
        try:
            self.courier.web.check(url)
        except NotPublic as refusal:
            raise Invalid(f"A webhook needs a public address. {refusal}") from None
        except BadGateway as refusal:
            doubt = str(refusal)  # The name may not be published yet. Each delivery checks it.
        secret = _new_secret()
        subscription = Subscription(
            user_id=user_id,
            url=url,
            event_types=tuple(dict.fromkeys(event_types)),
            sealed_secret=self._cipher.seal(secret),
            created_at=self._clock(),
            last_error=doubt,
            made_by=key_id,
        )
        with self._adding:
            if len(self._active(user_id)) >= MAX_ACTIVE:
                raise Invalid(f"A user can have {MAX_ACTIVE} webhooks. Unsubscribe one first.")
            with self._engine.begin() as connection:
                webhooks.add(connection, subscription)
                api_keys.require_unrevoked(connection, key_id)
        for mailbox in self._mailboxes.of(user_id):
            with mailbox.working["sync"]:
                self._collected.pop(mailbox, None)
                self.collect(mailbox)  # Marks where this inbox's new mail begins.
        return subscription, secret

    def rotate_secret(self, user_id: str, subscription_id: str) -> str:
        secret = _new_secret()
        if not self.store.replace_secret(user_id, subscription_id, self._cipher.seal(secret)):
            raise NotFound("There is no active webhook with this id. See webhook_list.")
        return secret

    def unsubscribe(self, user_id: str, subscription_id: str) -> bool:
        return self.store.end(user_id, subscription_id)

    def collect(self, mailbox: Mailbox) -> None:
        """Record events for what has been synced. After a failure, the next call catches up."""
        with mailbox.working["sync"]:
            if mailbox.is_removed or not mailbox.is_gmail or mailbox.is_suspended:
                return
            try:
                current = edition(mailbox.index)
                if self._collected.get(mailbox) in (current, _UNTIL_SUBSCRIBED):
                    return
                if subscribed := self._active(mailbox.inbox.user_id):
                    events.collect(mailbox, subscribed, self.store, self._cipher)
                    self.courier.wake()
                self._collected[mailbox] = current if subscribed else _UNTIL_SUBSCRIBED
            except Exception as error:
                log.warning("Events of inbox %s must wait: %s", mailbox.id, type_and_place(error))

    def _active_user_of(self, inbox_id: str) -> str | None:
        mailbox = self._mailboxes.get(inbox_id)
        return mailbox.inbox.user_id if mailbox and not mailbox.is_suspended else None

    def _active(self, user_id: str) -> list[Subscription]:
        return [one for one in self.store.of(user_id) if one.active]


def _new_secret() -> str:
    return "whsec_" + secrets.token_urlsafe(32)
