"""The ways to unsubscribe that a message offers (RFC 2369, RFC 8058)."""

import re

from msgspec import Struct

from index.records import Body
from ingest.kinds.evidence import Fields
from ingest.kinds.groups import through_team_address

_TARGET = re.compile(r"<([^<>]++)>|((?:https?://|mailto:)[^\s,<>]++)", re.IGNORECASE)


class Offer(Struct, frozen=True):
    """Each is a stranger's URL, unchecked, or empty."""

    one_click_url: str
    """Takes a POST, and asks nothing more."""
    url: str
    """A page for a person to open."""
    mailto: str
    """A whole `mailto:` URL, with any subject and body."""


def unsubscribe_offer(body: Body) -> Offer | None:
    return offer_in({name.lower(): value for name, value in reversed(body.headers)})


def offer_in(fields: Fields) -> Offer | None:
    value = fields.get("list-unsubscribe")
    # A group puts its own link there, which would take the reader out of the group.
    if not value or through_team_address(fields):
        return None
    targets = ["".join((inside or bare).split()) for inside, bare in _TARGET.findall(value)]

    def first(scheme: str) -> str:
        return next((target for target in targets if target.lower().startswith(scheme)), "")

    secure, mailto = first("https://"), first("mailto:")
    url = secure or first("http://")
    one_click = "one-click" in fields.get("list-unsubscribe-post", "").lower()
    return Offer(secure if one_click else "", url, mailto) if url or mailto else None
