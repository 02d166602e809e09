"""What each operator's value means."""

import calendar
import difflib
import re
import unicodedata
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from index import labels
from index.records import Flag, Trait
from index.search import query
from index.search.folding import fold_name, split
from index.search.query import (
    Date,
    Judged,
    Me,
    MessageId,
    Size,
    SystemLabel,
    Term,
    UserLabel,
    Words,
)
from index.triage.filters import WAITING_LIMIT_DAYS


class BadValue(Exception):
    """The parser adds the place."""


class Asker(NamedTuple):
    """What the meaning of a query depends on."""

    zone: ZoneInfo
    now: float
    me: tuple[str, ...]


_PEOPLE = {"from", "to", "cc", "bcc", "deliveredto"}
TEXT_OPERATORS = {"", *_PEOPLE, "subject", "filename", "list"}
_DATES = {"after": True, "newer": True, "before": False, "older": False}
_AGES = {"newer_than": True, "older_than": False}
_SIZES = {"size": True, "larger": True, "smaller": False}
_NAMING = {"label", "in", "is", "has", "category", "kind", "rfc822msgid"}
OPERATORS = {*TEXT_OPERATORS, *_DATES, *_AGES, *_SIZES, *_NAMING, "header"}

_CATEGORIES = {
    name: SystemLabel(id, f"category:{name}")
    for id in labels.CATEGORIES
    for name in [id.removeprefix("CATEGORY_").lower()]
}
_SYSTEM_LABELS = {
    "inbox": query.IN_INBOX,
    "sent": SystemLabel(labels.SENT, "in:sent"),
    "spam": SystemLabel(labels.SPAM, "in:spam"),
    "trash": SystemLabel(labels.TRASH, "in:trash"),
    "unread": SystemLabel(labels.UNREAD, "is:unread"),
    "starred": SystemLabel(labels.STARRED, "is:starred"),
    "important": SystemLabel(labels.IMPORTANT, "is:important"),
    **dict.fromkeys(["draft", "drafts"], SystemLabel(labels.DRAFT, "in:drafts")),
    **dict.fromkeys(["chat", "chats"], SystemLabel(labels.CHAT, "in:chats")),
    **{label.id.lower(): label for label in _CATEGORIES.values()},
}
_PLACES: dict[str, query.Node] = {
    **_SYSTEM_LABELS,
    "read": query.Not(_SYSTEM_LABELS["unread"]),
    "anywhere": query.ANYWHERE,
    "archive": query.ARCHIVED,
    "archived": query.ARCHIVED,
    "snoozed": query.SNOOZED,
    "scheduled": query.SCHEDULED,
}
_BULK = Flag.NEWSLETTER | Flag.AUTOMATED
_WAITING = Judged("is:waiting", Flag.EXPECTED | Flag.WAITING)
_VERDICTS: dict[str, query.Node] = {
    "asks": Judged("is:asks", without=_BULK, traits=Trait.ASKS.value),
    "promise": Judged("is:promise", without=_BULK, traits=Trait.PROMISES.value),
    "owed": query.OWED,
    "waiting": _WAITING,
    "vip": Judged("is:vip", Flag.VIP),
}
_CHOICES: dict[str, dict[str, query.Node]] = {
    "in": _PLACES,
    "is": _PLACES | _VERDICTS,
    "kind": {
        "person": Judged("kind:person", without=_BULK),
        "newsletter": Judged("kind:newsletter", Flag.NEWSLETTER),
        "automated": Judged("kind:automated", Flag.AUTOMATED),
    },
    "category": {**_CATEGORIES, "primary": query.PRIMARY},
    "has": {
        "attachment": query.HAS_ATTACHMENT,
        "attachments": query.HAS_ATTACHMENT,
        "userlabels": query.HAS_USER_LABELS,
        "nouserlabels": query.NO_USER_LABELS,
    },
}
# What Gmail documents and the index cannot tell. Source: Gmail Help, "Refine searches in Gmail".
_GMAIL_CHOICES = {
    "in": ["muted"],
    "is": ["muted"],
    "kind": [],
    "category": ["reservations", "purchases"],
    "has": """drive document spreadsheet presentation youtube yellow-star orange-star red-star
        purple-star blue-star green-star red-bang yellow-bang orange-guillemet green-check blue-info
        purple-question""".split(),
}
_ENCRYPTED_LABEL = "encryptedmail"

# What people write for an operator or a term, where spelling would suggest another or none.
_MEANT_OPERATORS = {
    "from": "sender author by",
    "to": "recipient",
    "subject": "title",
    "after": "since date received sent on start",
    "before": "until end",
    "filename": "attachment file filetype ext",
    "label": "tag folder",
    "kind": "type",
    "is": "status state priority",
}
_MEANT_TERMS = {
    "-is:starred": "unstarred",
    "-is:important": "unimportant",
    "is:starred": "flagged star",
    "is:unread": "new unseen",
    "in:anywhere": "all",
    "in:spam": "junk",
    "in:trash": "bin deleted",
    "has:attachment": "file files",
    "filename:pdf": "pdf",
    "is:owed": "needs-reply unanswered unreplied reply",
    "kind:person": "people personal human",
}

_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)", re.ASCII)
_YEAR_LAST = re.compile(r"(?P<month>\d\d?)[/-](?P<day>\d\d?)[/-](?P<year>\d{4})", re.ASCII)
_EPOCH = re.compile(r"0|\d{9,12}", re.ASCII)
_AGE = re.compile(r"(\d{1,6})([hdwmy])", re.ASCII)
_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,6})?)([kmg]?)b?", re.ASCII)
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}
_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
_LARGEST = 10**15 - 1


def meaning(operator: str, value: str, quoted: bool, asker: Asker) -> query.Node | None:
    """None if only Gmail can tell."""
    value = " ".join(value.split())
    if operator in TEXT_OPERATORS:
        return _text(operator, value, quoted, asker)
    if not value:
        raise BadValue(f"{operator}: needs a value")
    if operator == "rfc822msgid":
        return _message_id(value)
    if operator == "label":
        return _label(value)
    if operator in _CHOICES:
        if (chosen := _choice(operator, value)) is _WAITING:
            since = int(asker.now) - WAITING_LIMIT_DAYS * _SECONDS["d"]
            return query.AllOf((chosen, Date(True, since)))
        return chosen
    if operator == "header":
        return None
    value = unicodedata.normalize("NFKC", value).lower().replace(" ", "")
    if operator in _DATES:
        return Date(_DATES[operator], max(_moment(value, asker.zone), 0))
    if operator in _AGES:
        return Date(_AGES[operator], max(_ago(value, asker), 0))
    return Size(_SIZES[operator], _bytes(value))


def unknown_operator(name: str) -> str:
    """What to tell someone who wrote `name:`."""
    known = sorted(OPERATORS - {""})
    meant = _listed_under(name, _MEANT_OPERATORS) or _nearest(name, known)
    return (
        f"There is no operator {name[:30]}:. Did you mean {meant}:? The operators are "
        f"{', '.join(known)}. To search for text with a colon, put it in quotes"
    )


def _choice(operator: str, value: str) -> query.Node | None:
    name = fold_name(value)
    if name in _CHOICES[operator]:
        return _CHOICES[operator][name]
    if name in map(fold_name, _GMAIL_CHOICES[operator]):
        return None
    # Gmail would match nothing and say nothing, so with a minus a change would take all mail.
    known, shown = _values(operator), value[:30]
    elsewhere = next((f"{other}:{name}" for other in _CHOICES if name in _values(other)), None)
    meant = elsewhere or _listed_under(name, _MEANT_TERMS) or f"{operator}:{_nearest(name, known)}"
    raise BadValue(
        f"There is no {operator}:{shown}. Did you mean {meant}? {operator}: takes "
        f"{', '.join(known)}. For a label of your own, write label:{shown.replace(' ', '-')}"
    )


def _values(operator: str) -> list[str]:
    own = [name for name in _CHOICES[operator] if not name.startswith("category")]
    return own + _GMAIL_CHOICES[operator]


def _listed_under(word: str, table: dict[str, str]) -> str | None:
    return next((meant for meant, words in table.items() if word in words.split()), None)


def _nearest(word: str, known: list[str]) -> str:
    return difflib.get_close_matches(word[:64], known, 1, cutoff=0)[0]


def _text(operator: str, value: str, quoted: bool, asker: Asker) -> Term | None:
    if operator in _PEOPLE and not quoted and value.lower() == "me":
        return Me(operator, asker.me) if asker.me else None
    if not split(value):
        raise BadValue("Punctuation is not searched, so this needs a letter, digit or emoji")
    if re.search(r"\S AROUND \d+ \S", value):
        return None  # In quotes it also fixes the order of the words, which FTS5 cannot test.
    return Words(operator, value, quoted)


def _message_id(value: str) -> Term:
    if bare := value.strip("<> "):
        return MessageId(bare)
    raise BadValue("rfc822msgid: needs a Message-ID")


def _label(name: str) -> Term | None:
    if name.startswith("^") or name.lower() == _ENCRYPTED_LABEL:
        return None  # Gmail's hidden labels.
    return _SYSTEM_LABELS.get(fold_name(name)) or UserLabel(name)


def _moment(value: str, zone: ZoneInfo) -> int:
    if _EPOCH.fullmatch(value):
        return int(value)
    spelled = _YEAR_FIRST.fullmatch(value) or _YEAR_LAST.fullmatch(value)
    if not spelled:
        raise BadValue("Write a date as 2024/03/25, 03/25/2024 or seconds since 1970")
    year, month, day = map(int, spelled.group("year", "month", "day"))
    try:
        return int(datetime(year, month, day, tzinfo=zone).timestamp())
    except ValueError:
        raise BadValue(f"There is no day {day} of month {month} in the year {year}") from None


def _ago(value: str, asker: Asker) -> int:
    age = _AGE.fullmatch(value)
    if not age:
        raise BadValue("Write an age as a whole number and h, d, w, m or y, such as 7d")
    number, unit = int(age[1]), age[2]
    if unit in _SECONDS:
        return int(asker.now) - number * _SECONDS[unit]
    today = datetime.fromtimestamp(asker.now, asker.zone)
    months = number * 12 if unit == "y" else number
    year, month = divmod(today.year * 12 + today.month - 1 - months, 12)
    if year < 1970:
        return 0
    day = min(today.day, calendar.monthrange(year, month + 1)[1])
    return int(today.replace(year=year, month=month + 1, day=day).timestamp())


def _bytes(value: str) -> int:
    size = _SIZE.fullmatch(value)
    if not size:
        raise BadValue("Write a size in bytes or with K or M, such as 500K or 10M")
    return min(round(float(size[1]) * _BYTES[size[2]]), _LARGEST)
