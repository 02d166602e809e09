"""Choosing and building the provider for each inbox."""

from collections.abc import Callable
from functools import cache, partial

from index.byte_budget import ByteBudget
from index.clock import Clock
from index.state.outbox import Outbox
from ingest.archive.provider import ArchiveProvider
from ingest.gmail.client import Gmail
from ingest.gmail.oauth import AccessToken, Grant
from ingest.gmail.provider import GmailProvider
from ingest.imap.account import Account, Server
from ingest.imap.provider import ImapProvider
from ingest.provider import GrantRevoked, OverBudget, Provider
from workers.accounts.google import Google
from workers.accounts.imap_access import ImapAccess
from workers.accounts.imap_parser import SharedParser
from workers.accounts.quotas import Quotas
from workers.inboxes.mailbox import Mailbox
from workers.options import NodeOptions


class Providers:
    """Gives a mailbox its provider, and fences every call to a server by the node's lease."""

    def __init__(
        self,
        options: NodeOptions,
        clock: Clock,
        google: Google,
        quotas: Quotas,
        outbox: Outbox,
        budget: ByteBudget,
        imap: ImapAccess,
        parser: SharedParser,
        holds_lease: Callable[[], bool],
        has_workers: Callable[[], bool],
    ) -> None:
        self._options = options
        self._clock = clock
        self._google = google
        self._quotas = quotas
        self._outbox = outbox
        self._budget = budget
        self._imap = imap
        self._parser = parser
        self._holds_lease = holds_lease
        self._has_workers = has_workers

    def open(self, mailbox: Mailbox, former: Provider | None) -> Provider:
        """Called when a mailbox is loaded, and again whenever its grant changes."""
        if former:
            former.close()
        if mailbox.inbox.sealed_grant is None:
            return ArchiveProvider(mailbox.index, lambda: mailbox.inbox)
        if mailbox.inbox.source == "imap":
            return self._open_imap(mailbox)
        if not self._google.can_unseal(mailbox.inbox.sealed_grant):
            mailbox.note_key_lost()
        options = self._options
        if isinstance(former, GmailProvider):
            quota = former.client.quota  # A new grant does not reset Google's count.
        else:
            quota = self._quotas.for_inbox(mailbox.inbox.address)
        client = Gmail(
            options.google_api_url,
            self._authorizer(mailbox),
            quota,
            partial(self._outbox.replaced_drafts, mailbox.id),
        )
        reserve = partial(self._budget.reserve, mailbox.inbox.user_id)
        return GmailProvider(
            mailbox.index, client, reserve, self._clock, options.backfill_days, options.pubsub_topic
        )

    def _open_imap(self, mailbox: Mailbox) -> Provider:
        if not (account := self._imap.unseal(mailbox.inbox.sealed_grant)):
            # With no servers or password, it still reads the index.
            mailbox.note_key_lost()
            nowhere = Server("The mail server", 0)
            account = Account(mailbox.inbox.address, nowhere, nowhere, "", "", "")

        def may_listen() -> bool:
            is_paused = mailbox.is_suspended or mailbox.inbox.needs_reconnect
            return self._has_workers() and not is_paused

        return ImapProvider(
            mailbox.index,
            account,
            self._imap.network(account, partial(self._permit, mailbox)),
            partial(self._budget.reserve, mailbox.inbox.user_id),
            partial(self._parser.parse, mailbox.inbox.user_id),
            self._clock,
            lambda: mailbox.wake(mailbox.history),
            may_listen,
        )

    def _permit(self, mailbox: Mailbox) -> None:
        if mailbox.inbox.needs_reconnect:
            raise GrantRevoked
        # Another node may own the inbox by now, and two nodes could send one draft twice.
        if not self._holds_lease():
            raise OverBudget("This node's lease has run out, so it calls no mail server.", 1)

    def _authorizer(self, mailbox: Mailbox) -> Callable[[], AccessToken]:
        google, inbox = self._google, mailbox.inbox

        def save(refreshed: Grant) -> None:
            mailbox.save_grant(google.seal(refreshed), inbox.granted_at)

        @cache
        def token() -> AccessToken:
            return AccessToken(google.oauth, google.unseal(inbox.sealed_grant or ""), save)

        def authorize() -> AccessToken:
            self._permit(mailbox)
            return token()

        return authorize
