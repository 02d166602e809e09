"""Connecting a Gmail account, and disconnecting it."""

import logging
import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from index.clock import DAY
from index.errors import Refusal
from index.query import lists
from index.state import curations, webhooks
from index.state.cipher import Cipher
from index.state.inboxes import Inbox
from index.state.link_flows import LinkFlows
from index.state.outbox import OPEN, Kind, State
from index.triage.profile import mailbox_of
from ingest.gmail.client import Gmail
from ingest.gmail.oauth import Grant
from ingest.gmail.sync import adoption
from ingest.provider import ProviderError
from workers.accounts.disconnect import Report, finish_work, preview
from workers.accounts.mailbox import Mailbox, Services
from workers.accounts.mailboxes import Mailboxes
from workers.outbox.held import held_changes
from workers.outbox.label_changes import WAKE

log = logging.getLogger(__name__)

CALLBACK_PATH = "/api/v1/google/callback"
RECONNECT_PATH = "/api/v1/google/reconnect"
RECONNECT_LINK_LASTS = 7 * DAY
_UNSENT = (*OPEN, State.AWAITING)


class Outcome(Struct, frozen=True):
    address: str | None = None
    error: str | None = None
    notice: str | None = None


class _Flow(Struct):
    verifier: str
    redirect_uri: str
    only_address: str | None


class _ReconnectLink(Struct, array_like=True):
    user_id: str
    inbox_id: str
    expires_at: float


class Connector:
    def __init__(self, services: Services, mailboxes: Mailboxes, flows: LinkFlows) -> None:
        self._services = services
        self._mailboxes = mailboxes
        self._flows = flows
        self._flow_cipher = Cipher(services.options.secret_key, "link flow")
        self._link_cipher = Cipher(services.options.secret_key, "reconnect link")

    def begin(
        self,
        user_id: str,
        redirect_base: str | None = None,
        login_hint: str | None = None,
        *,
        only_address: str | None = None,
    ) -> tuple[str, str]:
        """The URL of Google's consent page, and the state that will come back from it.

        A hint that names one of the user's linked accounts renews that account and no other.
        """
        hinted = (login_hint or "").strip().lower()
        if any(one.is_gmail and one.inbox.address == hinted for one in self._mailboxes.of(user_id)):
            only_address = hinted
        state = secrets.token_urlsafe(24)
        redirect_uri = (redirect_base or self._services.options.public_url) + CALLBACK_PATH
        url, verifier = self._services.google.oauth.begin(redirect_uri, state, login_hint)
        flow = _Flow(verifier, redirect_uri, only_address)
        self._flows.add(state, user_id, self._flow_cipher.seal(flow))
        return url, state

    def reconnect_url(self, inbox: Inbox) -> str:
        """A link that can only renew this inbox's grant, so any reader may see it."""
        expires_at = self._services.clock() + RECONNECT_LINK_LASTS
        token = self._link_cipher.seal(_ReconnectLink(inbox.user_id, inbox.id, expires_at))
        return f"{self._services.options.public_url}{RECONNECT_PATH}?{urlencode({'token': token})}"

    def begin_reconnect(self, token: str) -> str:
        link = self._link_cipher.unseal(token, _ReconnectLink) or _ReconnectLink("", "", 0)
        mailbox = self._mailboxes.get(link.inbox_id)
        if not mailbox or not mailbox.is_gmail or link.expires_at <= self._services.clock():
            raise Refusal("This link is no longer valid. Ask for a new one with gmail_connect.")
        address = mailbox.inbox.address
        return self.begin(mailbox.inbox.user_id, login_hint=address, only_address=address)[0]

    def finish(self, state: str, code: str | None) -> Outcome:
        """Google has sent the browser back. With no code, the user declined."""
        user_id, sealed = self._flows.take(state) or ("", "")
        flow = self._flow_cipher.unseal(sealed, _Flow)
        if flow is None:
            return Outcome(error="This sign-in has expired, or was used already. Start again.")
        try:
            outcome = self._link(user_id, flow, code)
        except (Refusal, ProviderError) as error:
            outcome = Outcome(error=str(error))
        self._flows.end(state, msgspec.json.encode(outcome).decode())
        return outcome

    def outcome(self, state: str) -> Outcome | None:
        """None until the user is back from Google, and has confirmed."""
        stored = self._flows.outcome(state)
        return msgspec.json.decode(stored, type=Outcome) if stored else None

    def user_of(self, state: str, token: str = "") -> str | None:
        """Who began the open flow with this state, or owns the inbox of this reconnect token."""
        link = self._link_cipher.unseal(token, _ReconnectLink)
        return link.user_id if link else self._flows.user_of(state)

    def preview_disconnect(self, mailbox: Mailbox) -> Report:
        report = preview(mailbox)
        if self.sharing_account(mailbox):
            report.grant = "shared"
        return report

    def disconnect(self, mailbox: Mailbox, *, force: bool = False) -> Report:
        """Wake snoozed mail, revoke the grant and delete what was synced. Imported mail stays."""
        with mailbox.working["drain"], mailbox.working["sync"]:
            report = finish_work(mailbox, force=force)
            if self.sharing_account(mailbox):
                report.grant = "shared"
            elif not self._revoke(mailbox):
                report.grant = "not_revoked"
            if mailbox.inbox.holds_import:
                self._back_to_import(mailbox)
            else:
                self._mailboxes.remove(mailbox)
        return report

    def sharing_account(self, mailbox: Mailbox) -> list[Inbox]:
        """Other users' inboxes on this account, on any node. They share its watch and grant."""
        linked = self._services.inboxes.linked_to(mailbox.inbox.address)
        return [other for other in linked if other.id != mailbox.id]

    def _link(self, user_id: str, flow: _Flow, code: str | None) -> Outcome:
        if not code:
            raise Refusal("Google did not grant access, so nothing was connected.")
        google = self._services.google
        grant = google.oauth.finish(code, flow.redirect_uri, flow.verifier)
        gmail = google.client_for(grant)
        address = gmail.profile(urgent=True).address
        if flow.only_address not in (None, address):
            raise Refusal(
                f"This link is for {flow.only_address}, but you chose {address}. "
                "Nothing was connected."
            )
        adopted, notice = self._matching_import(user_id, address, gmail)
        with self._mailboxes.changing:
            mine = self._mailboxes.of(user_id)
            linked = (one for one in mine if one.is_gmail and one.inbox.address == address)
            mailbox = next(linked, adopted)
            if mailbox is None:
                name = self._mailboxes.free_name(user_id, address)
                inbox = Inbox(
                    user_id=user_id,
                    name=name,
                    address=address,
                    created_at=self._services.clock(),
                    notice=notice,
                    **self._granted(grant),
                )
                mailbox = self._mailboxes.add(inbox)
                mailbox.wake()
                return Outcome(address, notice=notice)
        aliases = tuple(mailbox.inbox.addresses) if mailbox is adopted else mailbox.inbox.aliases
        mailbox.relink(address=address, aliases=aliases, **self._granted(grant))
        return Outcome(address, notice=notice if mailbox is adopted else None)

    def _granted(self, grant: Grant) -> dict[str, Any]:
        return {
            "source": "gmail",
            "sealed_grant": self._services.google.seal(grant),
            "scopes": tuple(grant.scopes),
            "granted_at": self._services.clock(),
            "watch_expires_at": None,
        }

    def _matching_import(
        self, user_id: str, address: str, gmail: Gmail
    ) -> tuple[Mailbox | None, str | None]:
        """The import that came from this account, if there is one, and what to tell the user."""
        mine = self._mailboxes.of(user_id)
        if any(one.is_gmail and one.inbox.address == address for one in mine):
            return None, None
        notice = None
        for mailbox in mine:
            owners = set(map(mailbox_of, mailbox.inbox.addresses))
            if mailbox.is_gmail or (owners and mailbox_of(address) not in owners):
                continue
            name = mailbox.inbox.name
            if adoption.ids_match(mailbox.index, gmail):
                count = lists.size(mailbox.index)
                return mailbox, f"The {count:,} messages imported as {name} need no fetching."
            if owners:
                notice = (
                    f"The ids in the import {name} don't match Gmail's, so it stays a separate "
                    "inbox and this one syncs as usual."
                )
        return None, notice

    def _revoke(self, mailbox: Mailbox) -> bool:
        google = self._services.google
        # Stopping needs the grant, so it comes first.
        with suppress(ProviderError, Refusal):
            if mailbox.is_watched:
                mailbox.provider.stop_watch()
        try:
            google.oauth.revoke(google.unseal(mailbox.inbox.sealed_grant or ""))
        except (ProviderError, Refusal) as error:
            # Our copy is erased all the same, and it was the only one.
            log.warning("The grant of inbox %s was not revoked at Google: %s", mailbox.id, error)
            return False
        return True

    def _back_to_import(self, mailbox: Mailbox) -> None:
        outbox = self._services.outbox
        # Label changes go on, since an import makes them locally.
        ended = [
            *(one for one in outbox.in_state(mailbox.id, _UNSENT) if one.kind != Kind.LABELS),
            *(one for one in held_changes(mailbox) if one.verb != WAKE),
        ]
        with outbox.writing() as writer:
            curations.erase(writer.connection, mailbox.id)
            webhooks.erase(writer.connection, mailbox.id)
            for action in ended:
                if action.state != State.UNKNOWN:
                    writer.move(action, State.CANCELLED, error="The account was disconnected.")
        mailbox.relink(
            source="import",
            aliases=tuple(mailbox.inbox.addresses),
            send_as=(),
            sealed_grant=None,
            scopes=(),
            granted_at=None,
            watch_expires_at=None,
        )
        adoption.release(mailbox.index)
