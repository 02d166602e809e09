"""What an address says about who is behind it."""

import re
from enum import Enum, auto
from functools import lru_cache


class Role(Enum):
    NONE = auto()
    DAEMON = auto()
    """A mail server."""
    NO_REPLY = auto()
    NOTICES = auto()
    PUBLISHER = auto()
    DESK = auto()
    """A shared address, such as info@, from which both people and programs write."""


# Matched with the separators taken out, so that every spelling is one.
_DAEMON = re.compile(r"mailerdaemon|maildaemon|maildelivery|^microsoftexchange[0-9a-f]{8}")
_NO_REPLY = re.compile(
    r"no(?:t|nt)?re(?:ply|spon[ds])|dontreply|noaddress|noanswer|nepasrepondre|nonrispondere"
    r"|(?:nicht|keine)antwort|naorespond|nietbeantwoorden|nieodpowiadaj|svarainte|ikkesvar"
    r"|automated|autoreply|automailer|autoconfirm|autonotif|unattended|unmonitored"
)
_NOTICES = re.compile(
    r"notif(?:y|ica|ier|$)|benachrichtig|powiadomien|confirmation|tracking"
    r"|\b(?:alerts?|alertas?|alertes?|avisos?|reminders?|receipts?|orders?|bestellung(?:en)?"
    r"|commandes?|pedidos?|shipment|shipping|versand\w*|confirm|verify|verification|bot|robot"
    r"|daemon|cron|root|nobody|www data|apache|system|mailer|jenkins|builds?|monitoring|nagios"
    r"|bounces?|postmaster|statements?|transactions?|rss\w*|feeds?|notices?|status"
    r"|\w*maint(?:enances?)?|wartung\w*|outages?|incidents?|planned ?works?)\b"
)
_PUBLISHER = re.compile(
    r"newsletter|nieuwsbrief|nyhetsbrev|infolettre|boletin|announce|(?<!ist)offers\b|specials|deals\b"
    r"|promotion|headlines|bulletin|subscri|marketing|^(?:mailing)?lists?$|^owner | request$"
    r"|\b(?:e?news(?:room|desk|flash|wire)?|digest|updates?|promos?|offer|angebote?|ofertas?|offres?|noticias"
    r"|novedades|actualites|daily|weekly|monthly|campaigns?|mailing|editors?|redaktion|rewards)\b"
)
_DESK = re.compile(
    r"\b(?:info\w{0,8}|hello|hallo|hola|bonjour|contact\w?|kontakt|support|soporte|help\w*"
    r"|services?|\w*service|customer\w*|kunden\w*|team|sales|vertrieb|ventas|admin|administrat\w+"
    r"|office\w*|billing|invoices?|rechnung\w*|factur\w+|accounts?|payments?|payroll|security"
    r"|webmaster|members?|membership|community|events|feedback|survey|shop|store|welcome|reply"
    r"|hr|resources|relations|communications|press|presse|reservations?|booking|careers|jobs"
    r"|\w{0,2}noc|nmc|ncc|(?:net)?ops|operations|networks?|change ?(?:management|mgmt)?|tickets?"
    r"|\w*desk|care)\b"
)
# Not "mail" or "email": universities give those to people.
_BULK_HOST = re.compile(
    r"(?:e|em|e?news\w*|mailer|mailings?|marketing|info|offers?|promo|alerts?|notif\w+|updates?"
    r"|reply|bounces?|lists?|listserv|messages?|send\w*)\d*"
)
_PUBLISHING_HOSTS = (
    ".substack.com",
    ".beehiiv.com",
    ".ghost.io",
    ".buttondown.email",
    ".mailchimpapp.com",
    ".ccsend.com",
)
_LEAVES = re.compile(r"unsub|opt-?out|^leave-[^@]*\d")
_SURNAMES = frozenset({"root", "mailer", "cron"})
_NOT_LETTERS = re.compile(r"[^a-z]+")
_SERIAL = re.compile(r"\d{4,}[._-]\d|\.\d+\.\d+|[_-]\d{5,}|[0-9a-f]{16}|=")


@lru_cache(maxsize=4096)
def role_of(address: str) -> Role:
    """Also takes a bare name, as in `From: MAILER-DAEMON`."""
    local, _, host = address.lower().partition("@")
    # After a plus sign comes the owner's own tag: jane+newsletters@ is still Jane.
    words = _NOT_LETTERS.sub(" ", local[:100].partition("+")[0]).strip()
    joined = words.replace(" ", "")
    if _DAEMON.search(joined) or _DAEMON.match(local):
        return Role.DAEMON
    # GitHub gives people addresses at users.noreply.github.com, so only the first label counts.
    if _NO_REPLY.search(joined) or host.startswith(("noreply.", "no-reply.")):
        return Role.NO_REPLY
    if " " in words:
        # These count only alone, since with another word they are surnames: jane.root@.
        words = " ".join("name" if word in _SURNAMES else word for word in words.split())
    if _PUBLISHER.search(words) or f".{host}".endswith(_PUBLISHING_HOSTS):
        return Role.PUBLISHER
    if _NOTICES.search(words):
        return Role.NOTICES
    return Role.DESK if _DESK.search(words) else Role.NONE


def never_answers(address: str) -> bool:
    """People answer at orders@ and news@, but not at these."""
    return role_of(address) in (Role.DAEMON, Role.NO_REPLY) or bool(_LEAVES.search(address[:100]))


def has_serial(address: str) -> bool:
    """Whether it was made for one message or one reader."""
    return bool(_SERIAL.search(address.partition("@")[0][:100]))


def mailing_weight(address: str) -> int:
    """How much it looks made for mailings: by its host, a serial number, or a brand as its name."""
    local, _, host = address.partition("@")
    labels = host.split(".")
    if len(labels) > 2 and _BULK_HOST.fullmatch(labels[0]):
        return 2
    brand = organisation(address)
    return int(has_serial(address) or (len(brand) > 3 and local.strip("0123456789") == brand))


def organisation(address: str) -> str:
    """The registered name in an address's host, roughly: `example` for mail.example.co.uk."""
    labels = address.rpartition("@")[2].split(".")[:-1]
    if len(labels) > 1 and labels[-1] in ("co", "com", "org", "net", "ac", "gov", "ne", "or"):
        labels.pop()
    return labels[-1] if labels else ""
