"""The providers whose servers are known, and those that are refused."""

from typing import NamedTuple

from index.errors import Invalid
from ingest.imap.account import Server


class Preset(NamedTuple):
    name: str
    imap: Server
    smtp: Server
    domains: tuple[str, ...]
    """Of its addresses, and of the mail exchangers of customers' own domains."""
    advice: str
    imap_login_is_local_part: bool = False


_ICLOUD = Preset(
    "iCloud",
    Server("imap.mail.me.com", 993),
    Server("smtp.mail.me.com", 587, starttls=True),
    ("icloud.com", "me.com", "mac.com"),
    "iCloud needs an app-specific password, made in your Apple Account's security settings.",
    imap_login_is_local_part=True,
)
PRESETS = (
    Preset(
        "Fastmail",
        Server("imap.fastmail.com", 993),
        Server("smtp.fastmail.com", 465),
        ("fastmail.com", "fastmail.fm", "messagingengine.com"),
        "Fastmail needs an app password, made in its security settings. Basic plans have no IMAP.",
    ),
    _ICLOUD,
    Preset(
        "Yahoo",
        Server("imap.mail.yahoo.com", 993),
        Server("smtp.mail.yahoo.com", 465),
        ("yahoo.com", "ymail.com", "rocketmail.com", "yahoodns.net"),
        "Yahoo needs an app password, made in its account security settings.",
    ),
)

_GOOGLE = ("gmail.com", "googlemail.com", "google.com")
_MICROSOFT = ("outlook.com", "hotmail.com", "live.com", "msn.com", "office365.com", "office.com")


def preset_for(domain: str) -> Preset | None:
    return next((one for one in PRESETS if _is_under(domain, one.domains)), None)


def server_name(host: str) -> str:
    """What to call the server in a sentence."""
    return next((one.name for one in PRESETS if one.imap.host == host), host)


def has_unsound_qresync(host: str) -> bool:
    """iCloud's has been seen to report mail as deleted that was not."""
    return host == _ICLOUD.imap.host


def refuse_unsupported(domain: str) -> None:
    """For the domain of an address, of its mail exchanger, or of a server."""
    if _is_under(domain, _GOOGLE):
        raise Invalid(
            "Gmail cannot be connected by IMAP, where its labels look like copies of the mail. "
            "Connect it through Google instead: `mailpane connect`, or Connect Gmail in Settings."
        )
    if _is_under(domain, _MICROSOFT):
        raise Invalid(
            "Microsoft's servers take no password for IMAP, only a sign-in that Mailpane does not "
            "have yet. Forward the mail to another account, or import it with `mailpane import`."
        )


def _is_under(host: str, domains: tuple[str, ...]) -> bool:
    return f".{host.lower().rstrip('.')}".endswith(tuple(f".{domain}" for domain in domains))
