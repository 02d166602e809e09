"""Where a client may have its code sent. Each URI here has been through pydantic's parser."""

import re
from urllib.parse import urlencode, urlsplit, urlunsplit

LOOPBACK = ("localhost", "127.0.0.1", "::1")
MAX_URI_LENGTH = 500

# A browser would run these, or fetch them in clear, rather than hand them to an installed app.
_NOT_AN_APP = re.compile(r"(java|vb)script|data|blob|file|filesystem|about|view-source|ftp|wss?")


def fault_of(uri: str) -> str | None:
    parts = urlsplit(uri)
    if len(uri) > MAX_URI_LENGTH:
        return f"A redirect URI has at most {MAX_URI_LENGTH} characters."
    if "#" in uri or "@" in parts.netloc:
        return "A redirect URI has no fragment and no user name."
    is_remote_http = parts.scheme == "http" and parts.hostname not in LOOPBACK
    if is_remote_http or _NOT_AN_APP.fullmatch(parts.scheme):
        return "A redirect URI is https, http on localhost, or an app's own scheme."
    return None


def matches(given: str, registered: str) -> bool:
    """Exactly, except that a program on the user's computer takes whichever port is free."""
    return _without_loopback_port(given) == _without_loopback_port(registered)


def is_local(uri: str) -> bool:
    parts = urlsplit(uri)
    return parts.scheme in ("http", "https") and parts.hostname in LOOPBACK


def place_of(uri: str) -> str:
    """What to tell the user about who gets the code."""
    parts = urlsplit(uri)
    if is_local(uri):
        return "a program on your computer"
    return parts.netloc if parts.scheme == "https" else f"the app that opens {parts.scheme}: links"


def with_answer(uri: str, **answer: str | None) -> str:
    query = urlencode({name: value for name, value in answer.items() if value is not None})
    return f"{uri}{'&' if '?' in uri else '?'}{query}"


def _without_loopback_port(uri: str) -> str:
    parts = urlsplit(uri)
    if parts.scheme != "http" or parts.hostname not in LOOPBACK or fault_of(uri):
        return uri
    return urlunsplit(parts._replace(netloc=parts.hostname or "", path=parts.path or "/"))
