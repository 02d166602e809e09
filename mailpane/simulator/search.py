"""The `q` parameter. Independent of Mailpane's own search, so each can check the other."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from index.clock import DAY
from mailpane.simulator import mime
from mailpane.simulator.errors import GmailError
from mailpane.simulator.message import StoredMessage, words

_TOKEN = re.compile(r'[(){}]|-(?=\S)|[A-Za-z_0-9]+:(?=\S)|"[^"]*"?|[^\s(){}"]+')
_HEADERS = {
    "from": ("from",),
    "to": ("to", "cc", "bcc"),
    "cc": ("cc",),
    "bcc": ("bcc",),
    "subject": ("subject",),
    "list": ("list-id",),
    "deliveredto": ("delivered-to",),
    "filename": ("filename",),
}
_LABEL_WORDS = {"drafts": "DRAFT", "chats": "CHAT", "category_primary": "CATEGORY_PERSONAL"}
_BYTES = {"": 1, "k": 1024, "m": 1024 * 1024}
_DAYS = {"d": 1, "m": 30, "y": 365}
_DEEPEST = 50


class Test(NamedTuple):
    holds: Callable[[StoredMessage], bool]
    cost: int = 0
    """Cheap tests run first, so that few messages have to be made and parsed."""


_ALWAYS = Test(lambda message: True)
_NEVER = Test(lambda message: False)


def _join(tests: list[Test], combine: Callable[..., bool]) -> Test:
    if len(tests) < 2:
        return tests[0] if tests else _ALWAYS
    tests = sorted(tests, key=lambda test: test.cost)
    return Test(lambda message: combine(test.holds(message) for test in tests), tests[-1].cost)


def _slug(name: str) -> str:
    return re.sub(r"[ /]", "-", name.casefold())


def _instant_ms(value: str) -> float | None:
    if value.isdecimal():
        return int(value) * 1000
    pacific = ZoneInfo("America/Los_Angeles")
    for form in ("%Y/%m/%d", "%m/%d/%Y"):
        try:
            day = datetime.strptime(value.replace("-", "/"), form).replace(tzinfo=pacific)
        except ValueError:
            continue
        return day.timestamp() * 1000
    return None


class Query:
    """`matches` tests one message. Like Gmail, it forgives bad syntax and finds less."""

    def __init__(self, text: str, label_names: dict[str, str], owner: str, now: float) -> None:
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]
        self._label_names = label_names
        self._owner = owner
        self._now = now
        self.reaches_spam_and_trash = False
        self.matches = _join(self._sequence("", "", 0), all).holds

    def _sequence(self, closer: str, operator: str, depth: int) -> list[Test]:
        tests = []
        while self._tokens and self._tokens[-1] != closer:
            choices = [self._term(operator, depth)]
            while len(self._tokens) > 1 and self._tokens[-1] == "OR":
                self._tokens.pop()
                choices.append(self._term(operator, depth))
            tests.append(_join(choices, any))
        del self._tokens[-1:]
        return tests

    def _term(self, operator: str, depth: int) -> Test:
        if depth > _DEEPEST:
            raise GmailError(400, "Invalid query")
        token = self._tokens.pop() if self._tokens else ""
        if token in ("", ")", "}", "AND"):
            return _ALWAYS
        if token == "(":
            return _join(self._sequence(")", operator, depth + 1), all)
        if token == "{":
            return _join(self._sequence("}", operator, depth + 1), any)
        if token == "-":
            reached = self.reaches_spam_and_trash
            negated = self._term(operator, depth + 1)
            self.reaches_spam_and_trash = reached
            return Test(lambda message: not negated.holds(message), negated.cost)
        if re.fullmatch(r"\w+:", token):
            return self._term(token[:-1].lower(), depth + 1)
        return self._test(operator, token.strip('"'))

    def _test(self, operator: str, value: str) -> Test:
        match operator, value.casefold():
            case "in", "anywhere":
                self.reaches_spam_and_trash = True
                return _ALWAYS
            case "in", "scheduled":
                return Test(lambda message: message.is_scheduled)
            case "is", "read":
                return Test(lambda message: "UNREAD" not in message.labels)
            case (("in" | "is" | "label"), name):
                return self._has_label(name)
            case "category", name:
                return self._has_label(f"category_{name}")
            case "has", "attachment":
                return Test(lambda message: bool(message.words("filename")), 3)
            case "has", ("userlabels" | "nouserlabels") as name:
                own = {id for id, label in self._label_names.items() if id != label}
                return Test(lambda message: own.isdisjoint(message.labels) != (name[0] == "u"))
            case (("after" | "newer" | "before" | "older"), when):
                return self._since(_instant_ms(when), operator in ("after", "newer"))
            case (("newer_than" | "older_than"), age):
                span = re.fullmatch(r"(\d+)([dmy])", age)
                start = (self._now - int(span[1]) * _DAYS[span[2]] * DAY) * 1000 if span else None
                return self._since(start, operator == "newer_than")
            case (("larger" | "size" | "smaller"), amount):
                if not (size := re.fullmatch(r"(\d+)([km]?)b?", amount)):
                    return _NEVER
                limit = int(size[1]) * _BYTES[size[2]]
                if operator == "smaller":
                    return Test(lambda message: message.size() < limit, 1)
                return Test(lambda message: message.size() > limit, 1)
            case "rfc822msgid", _:
                id = value.strip("<>")
                return Test(lambda m: id in mime.message_ids(m.headers(), "message-id"), 2)
            case (("from" | "to" | "cc" | "bcc"), "me"):
                value = self._owner
        if fields := _HEADERS.get(operator):
            phrase = words(value)
            return Test(lambda message: any(phrase in message.words(name) for name in fields), 2)
        phrase = words(f"{operator} {value}")
        return Test(lambda message: phrase in message.words(""), 3) if phrase.strip() else _ALWAYS

    def _has_label(self, name: str) -> Test:
        ids = {id for id, label in self._label_names.items() if _slug(label) == _slug(name)}
        ids.add(_LABEL_WORDS.get(name, ""))
        self.reaches_spam_and_trash |= not ids.isdisjoint(("SPAM", "TRASH"))
        return Test(lambda message: not ids.isdisjoint(message.labels))

    @staticmethod
    def _since(start_ms: float | None, wanted: bool) -> Test:
        if start_ms is None:
            return _NEVER
        return Test(lambda message: (message.received_ms >= start_ms) == wanted)
