"""Recent mail that gives the demo's brief something in every section."""

from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import NamedTuple

from index.clock import HOUR

SNOOZED = "Offsite venue: two options"
"""The subject of the message that the demo snoozes for a moment, so that it is due."""

_INES = "Ines Carvalho <ines@northgate.example>"
_TOMAS = "Tomas Berglund <tomas@lindenprint.example>"
_PRIYA = "Priya Raman <priya@example.com>"
_MAIL = (
    (3, _INES, "Lease for the second floor", "We need your signature on the lease by tomorrow."),
    (98, "to " + _TOMAS, "Brochure proofs", "Could you send the corrected proofs this week?"),
    (26, _PRIYA, "Audit figures", "Nearly done. I'll send you the final figures on Friday."),
    (20, "to " + _INES, "Parking spaces", "Good idea. I will send you the list tomorrow."),
    (50, _PRIYA, SNOOZED, "The mill is cheaper, and the lake house has more rooms."),
    (
        5,
        "Stratus Hosting <no-reply@stratus.example>",
        "Your plan is on hold",
        "Your payment failed, and the card ending in 4417 was not charged.",
    ),
)


class OpenItem(NamedTuple):
    raw: bytes
    labels: tuple[str, ...]
    received_ms: int


def open_items(owner: str, now: float) -> Iterator[OpenItem]:
    for hours_ago, person, subject, text in _MAIL:
        message, at = EmailMessage(), now - hours_ago * HOUR
        is_mine = person.startswith("to ")
        message["From"], message["To"] = (owner, person[3:]) if is_mine else (person, owner)
        message["Subject"], message["Date"] = subject, formatdate(at)
        message["Message-ID"] = make_msgid(domain="example.com")
        message.set_content(text)
        yield OpenItem(message.as_bytes(), ("SENT",) if is_mine else ("INBOX",), int(at * 1000))
