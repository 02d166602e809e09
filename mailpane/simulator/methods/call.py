"""What a Gmail method is given, and how one is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mailpane.simulator.errors import GmailError
from mailpane.simulator.faults import Faults
from mailpane.simulator.mailbox import Mailbox
from mailpane.simulator.oauth import SCOPE_PREFIX
from mailpane.simulator.wire import Json, Request


def _scopes(*names: str) -> frozenset[str]:
    return frozenset({"https://mail.google.com/", *(f"{SCOPE_PREFIX}gmail.{n}" for n in names)})


# Any one scope of a set is enough.
DELETE = _scopes()
MODIFY = _scopes("modify")
READ = _scopes("modify", "readonly")
METADATA = _scopes("modify", "readonly", "metadata")
COMPOSE = _scopes("modify", "compose")
SEND = _scopes("modify", "compose", "send")

_LARGEST_PAGE = 500


@dataclass
class Call:
    mailbox: Mailbox
    request: Request
    scopes: list[str]
    faults: Faults
    ids: tuple[str, ...]
    """The ids in the path."""
    body: Json
    media: bytes | None = None
    """An uploaded message."""

    @property
    def id(self) -> str:
        return self.ids[0]

    @property
    def format(self) -> str:
        format = self.request.param("format", "full").lower()
        if format not in ("minimal", "metadata", "full", "raw"):
            raise GmailError(400, f"Invalid value at 'format': {format}")
        return format

    @property
    def page_size(self) -> int:
        return min(self.number("maxResults", "100") or 100, _LARGEST_PAGE)

    def number(self, name: str, default: str = "") -> int:
        value = self.request.param(name, default)
        if not value.isdecimal() or len(value) > 20:
            raise GmailError(400, f"Invalid {name} value")
        return int(value)

    def strings(self, name: str) -> list[str]:
        values = self.body.get(name) or []
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise GmailError(400, f"Invalid {name} value")
        return values

    def require(self, scopes: frozenset[str]) -> None:
        if scopes.isdisjoint(self.scopes):
            message = "Request had insufficient authentication scopes."
            raise GmailError(403, message, "insufficientPermissions")


class Method(NamedTuple):
    name: str
    verb: str
    path: str
    """Below /gmail/v1/users/me/, with * for an id."""
    scopes: frozenset[str]
    run: Callable[[Call], Json | None]


def present(**fields: object) -> Json:
    """Gmail leaves out empty lists and absent tokens."""
    return {name: value for name, value in fields.items() if value is not None and value != []}
