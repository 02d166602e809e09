"""Connecting a Gmail account, and disconnecting it."""

import logging
import secrets
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from index.clock import Clock
from index.errors import Refusal
from index.state import curations, webhooks
from index.state.cipher import Cipher
from index.state.inboxes import Inbox
from index.state.link_flows import LinkFlows
from index.state.outbox import OPEN, WAKE, Kind, State
from index.triage.profile import mailbox_of
from ingest.archive.release import release
from ingest.gmail.client import Gmail
from ingest.gmail.oauth import Grant
from ingest.gmail.sync import adoption
from ingest.provider import ProviderError
from workers.accounts.disconnect import Report, finish_work, preview
from workers.accounts.google import Google
from workers.inboxes.links import Links, ReconnectToken
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.options import NodeOptions
from workers.outbox.drain import Drain

log = logging.getLogger(__name__)

CALLBACK_PATH = "/api/v1/google/callback"
_UNSENT = (*OPEN, State.AWAITING)


class Outcome(Struct, frozen=True):
    address: str | None = None
    error: str | None = None
    notice: str | None = None


class _Flow(Struct):
    verifier: str
    redirect_uri: str
    only_address: str | None


class Connector:
    """Links a Gmail account through Google's consent page, and unlinks it."""

    def __init__(
        self,
        mailboxes: Mailboxes,
        google: Google,
        flows: LinkFlows,
        links: Links,
        drain: Drain,
        options: NodeOptions,
        clock: Clock,
    ) -> None:
        self._mailboxes = mailboxes
        self._google = google
        self._flows = flows
        self._links = links
        self._drain = drain
        self._public_url = options.public_url
        self._clock = clock
        self._flow_cipher = Cipher(options.secret_key, "link flow")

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
        if self._linked_to(user_id, hinted):
            only_address = hinted
        state = secrets.token_urlsafe(24)
        redirect_uri = (redirect_base or self._public_url) + CALLBACK_PATH
        url, verifier = self._google.oauth.begin(redirect_uri, state, login_hint)
        flow = _Flow(verifier, redirect_uri, only_address)
        self._flows.add(state, user_id, self._flow_cipher.seal(flow))
        return url, state

    def begin_reconnect(self, token: str) -> str:
        link = self._links.read_reconnect(token) or ReconnectToken("", "", 0)
        mailbox = self._mailboxes.get(link.inbox_id)
        if not mailbox or mailbox.inbox.source != "gmail" or link.expires_at <= self._clock():
            raise Refusal("This link is no longer valid. Reconnect the account in Settings.")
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
        link = self._links.read_reconnect(token)
        return link.user_id if link else self._flows.user_of(state)

    def preview_disconnect(self, mailbox: Mailbox) -> Report:
        report = preview(mailbox)
        if mailbox.others_on_account():
            report.grant = "shared"
        return report

    def disconnect(self, mailbox: Mailbox, *, force: bool = False) -> Report:
        """Wake snoozed mail, revoke the grant and delete what was synced. Imported mail stays."""
        with mailbox.working_on("drain", "sync"):
            report = self.finish_work(mailbox, force=force)
            if mailbox.others_on_account():
                report.grant = "shared"
            elif mailbox.inbox.source == "gmail" and not self._revoke(mailbox):
                report.grant = "not_revoked"
            if mailbox.inbox.holds_import:
                self._back_to_import(mailbox)
            else:
                self._mailboxes.remove(mailbox)
        return report

    def finish_work(self, mailbox: Mailbox, *, force: bool) -> Report:
        return finish_work(mailbox, self._drain, force=force)

    def _linked_to(self, user_id: str, address: str) -> Mailbox | None:
        linked = (one for one in self._mailboxes.of(user_id) if one.inbox.source == "gmail")
        return next((one for one in linked if one.inbox.address == address), None)

    def _link(self, user_id: str, flow: _Flow, code: str | None) -> Outcome:
        if not code:
            raise Refusal("Google did not grant access, so nothing was connected.")
        google = self._google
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
            mailbox = self._linked_to(user_id, address) or adopted
            if mailbox is None:
                name = self._mailboxes.free_name(user_id, address)
                inbox = Inbox(
                    user_id=user_id,
                    name=name,
                    address=address,
                    created_at=self._clock(),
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
            "sealed_grant": self._google.seal(grant),
            "scopes": tuple(grant.scopes),
            "granted_at": self._clock(),
            "watch_expires_at": None,
        }

    def _matching_import(
        self, user_id: str, address: str, gmail: Gmail
    ) -> tuple[Mailbox | None, str | None]:
        """The import that came from this account, if there is one, and what to tell the user."""
        if self._linked_to(user_id, address):
            return None, None
        notice = None
        for mailbox in self._mailboxes.of(user_id):
            owners = set(map(mailbox_of, mailbox.inbox.addresses))
            if not mailbox.inbox.is_import or (owners and mailbox_of(address) not in owners):
                continue
            name = mailbox.inbox.name
            if adoption.ids_match(mailbox.index, gmail):
                count = mailbox.index.size()
                return mailbox, f"The {count:,} messages imported as {name} need no fetching."
            if owners:
                notice = (
                    f"The ids in the import {name} don't match Gmail's, so it stays a separate "
                    "inbox and this one syncs as usual."
                )
        return None, notice

    def _revoke(self, mailbox: Mailbox) -> bool:
        google = self._google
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
        outbox = mailbox.outbox
        # Label changes go on, since an import makes them locally.
        ended = [
            *(one for one in outbox.in_state(mailbox.id, _UNSENT) if one.kind != Kind.LABELS),
            *(one for one in outbox.held_changes(mailbox.id) if one.verb != WAKE),
        ]
        with outbox.writing() as writer:
            curations.erase(writer.connection, mailbox.id)
            mailbox.index.corrections = {}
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
        release(mailbox.index)
