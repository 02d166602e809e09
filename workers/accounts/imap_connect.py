"""Connecting an IMAP account: name its servers, show them, and only then try the password."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from cachetools import TTLCache
from msgspec import Struct
from msgspec.structs import replace

from index.clock import MINUTE, Clock
from index.errors import Conflict, Invalid, TryLater
from index.state.inboxes import Inbox
from ingest.compose.addresses import deliverable
from ingest.imap import smtp
from ingest.imap.account import Account, NotTls, Server
from ingest.imap.client import Imap
from ingest.imap.presets import preset_for, refuse_unsupported
from ingest.provider import GrantRevoked, ProviderError
from workers.accounts.imap_access import ImapAccess
from workers.accounts.imap_discovery import Discovery, Found, server_typed
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes

MOST_ATTEMPTS = 10
ATTEMPTS_COUNT_FOR = 10 * MINUTE
"""So that the web page is of no use for guessing other people's passwords."""
MOST_CHARS = 500
MOST_ALIASES = 100


class Typed(Struct, frozen=True):
    """What a person says of an account. All but the address may be empty."""

    address: str
    imap_server: str = ""
    smtp_server: str = ""
    login: str = ""
    smtp_login: str = ""
    name: str = ""
    aliases: Sequence[str] = ()


class Plan(NamedTuple):
    """Where a password would go."""

    typed: Typed
    """With all that could be found filled in. A server that was not found stays empty."""
    advice: str


class ImapConnector:
    """Adds an IMAP inbox, or gives one a new password."""

    def __init__(
        self, mailboxes: Mailboxes, access: ImapAccess, discovery: Discovery, clock: Clock
    ) -> None:
        self._mailboxes = mailboxes
        self._access = access
        self._discovery = discovery
        self._clock = clock
        self._attempts = TTLCache[str, int](10_000, ATTEMPTS_COUNT_FOR, timer=clock)
        self._counting = threading.Lock()

    def plan(self, user_id: str, typed: Typed) -> Plan:
        """It contacts no mail server. An account that is connected keeps what is not retyped."""
        address = _address(typed.address)
        imap = server_typed(typed.imap_server, 993) if typed.imap_server.strip() else None
        outgoing = server_typed(typed.smtp_server, 465) if typed.smtp_server.strip() else None
        found, name, aliases = Found(), typed.name.strip(), typed.aliases
        if old := self._stored(self._existing(user_id, address)):
            found = Found(old.imap, old.smtp, old.login, old.smtp_login)
            name, aliases = name or old.name, aliases or old.aliases
        elif not (imap and outgoing):
            refuse_unsupported(address.rpartition("@")[2])
            found = self._discovery.find(address)
        imap, outgoing = imap or found.imap, outgoing or found.smtp
        for server in filter(None, (imap, outgoing)):
            refuse_unsupported(server.host)
        login = typed.login.strip()
        filled = Typed(
            address,
            str(imap or ""),
            str(outgoing or ""),
            login or found.login or address,
            typed.smtp_login.strip() or login or found.smtp_login or address,
            name,
            tuple(dict.fromkeys(one for one in map(_address, aliases) if one != address)),
        )
        return Plan(filled, found.advice)

    def connect(self, user_id: str, typed: Typed, password: str, *, by_operator: bool) -> Mailbox:
        """`typed` names both servers, since the password goes only where the person has seen."""
        if not (typed.imap_server.strip() and typed.smtp_server.strip()):
            raise Invalid("Name both the IMAP server and the SMTP server.")
        planned = self.plan(user_id, typed).typed
        # Here, what is left empty is meant to be.
        aliases = planned.aliases if typed.aliases else ()
        typed = replace(planned, name=typed.name.strip(), aliases=aliases)
        _check_text(typed, password)
        old = self._stored(self._existing(user_id, typed.address))
        account = Account(
            typed.address,
            server_typed(typed.imap_server, 0),
            server_typed(typed.smtp_server, 0),
            typed.login,
            typed.smtp_login,
            password,
            typed.name,
            tuple(typed.aliases),
            public_only=not by_operator,
        )
        if old and not old.public_only and _servers(old) == _servers(account):
            account = replace(account, public_only=False)  # The operator chose these.
        if not by_operator:
            self._count_attempt(user_id)
        account = self._tested(account)
        granted = {"sealed_grant": self._access.seal(account), "granted_at": self._clock()}
        with self._mailboxes.changing:
            if not (mailbox := self._existing(user_id, account.address)):
                inbox = Inbox(
                    user_id=user_id,
                    name=self._mailboxes.free_name(user_id, account.address),
                    address=account.address,
                    source="imap",
                    created_at=self._clock(),
                    watch_wanted=False,
                )
                mailbox = self._mailboxes.add(replace(inbox, **granted))
                mailbox.wake()
                return mailbox
        with mailbox.working_on("drain", "sync"):
            if not old or (str(old.imap), old.login) != (str(account.imap), account.login):
                mailbox.provider.resync()  # Another server's UIDs may look the same.
            mailbox.relink(**granted)
        return mailbox

    def _existing(self, user_id: str, address: str) -> Mailbox | None:
        for mailbox in self._mailboxes.of(user_id):
            if mailbox.inbox.address == address and not mailbox.inbox.is_import:
                if mailbox.inbox.source != "imap":
                    raise Conflict(f"{address} is connected already, through Google.")
                return mailbox
        return None

    def _stored(self, mailbox: Mailbox | None) -> Account | None:
        return self._access.unseal(mailbox.inbox.sealed_grant) if mailbox else None

    def _count_attempt(self, user_id: str) -> None:
        with self._counting:
            if (count := self._attempts.get(user_id, 0)) >= MOST_ATTEMPTS:
                raise TryLater("That was too many tries. Wait ten minutes.", ATTEMPTS_COUNT_FOR)
            self._attempts[user_id] = count + 1

    def _tested(self, account: Account) -> Account:
        """The account with each server's way of starting TLS, once both have let it in."""
        network = self._access.network(account)

        def try_imap(server: Server) -> None:
            with closing(Imap(replace(account, imap=server), network)) as imap:
                imap.folders(with_status=False)
                if imap.offers("X-GM-EXT-1"):
                    refuse_unsupported("gmail.com")

        def try_smtp(server: Server) -> None:
            smtp.check(replace(account, smtp=server), network)

        try:
            incoming = _working(account.imap, try_imap)
            return replace(account, imap=incoming, smtp=_working(account.smtp, try_smtp))
        except GrantRevoked as refused:
            preset = preset_for(account.imap.host)
            advice = preset.advice if preset else "Many providers need an app password here."
            raise Invalid(f"{refused} {advice} Nothing was connected.") from None
        except ProviderError as error:
            raise Invalid(f"{error} Nothing was connected.") from None


def _working(server: Server, attempt: Callable[[Server], None]) -> Server:
    """An unusual port does not say how TLS begins. Either way the certificate is verified."""
    try:
        attempt(server)
    except NotTls:
        attempt(server := replace(server, starttls=True))
    return server


def _servers(account: Account) -> tuple[str, str]:
    return str(account.imap), str(account.smtp)


def _address(typed: str) -> str:
    bare = typed.rpartition("<")[2].strip(" \t<>").removeprefix("mailto:")
    if address := deliverable(bare):
        return address.lower()
    raise Invalid(f"{typed[:100]!r} is not an email address.")


def _check_text(typed: Typed, password: str) -> None:
    if not password:
        raise Invalid("The password is empty.")
    if len(typed.aliases) > MOST_ALIASES:
        raise Invalid(f"An account can have {MOST_ALIASES} further addresses.")
    texts = {"password": password, "login name": typed.login + typed.smtp_login, "name": typed.name}
    for what, text in texts.items():
        if len(text) > MOST_CHARS or any(one < " " or "\ud800" <= one <= "\udfff" for one in text):
            raise Invalid(f"The {what} must be one line of at most {MOST_CHARS} characters.")
