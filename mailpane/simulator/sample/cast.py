"""The people and particulars of one thread, all drawn from its seed."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from random import Random
from typing import Any, NamedTuple

from mailpane.simulator.sample.stories import read_toml

_EXAMPLE_DOMAIN = re.compile(r"(^|\.)example(\.(com|org|net))?$")
_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
_NUMBERS = {"few": (2, 9), "dozens": (12, 96), "hundreds": (110, 980), "number": (10_000, 999_999)}


class Person(NamedTuple):
    name: str
    first: str
    address: str
    signature: str = ""


@cache
def _words() -> dict[str, Any]:
    return read_toml("words.toml")


@lru_cache(maxsize=64)
def owner(address: str) -> Person:
    names = re.findall(r"[^\W\d_]+", address.partition("@")[0].title()) or ["Me"]
    return Person(" ".join(names), names[0], address)


@lru_cache(maxsize=8192)
def _person(circle: str, number: int, home: str) -> Person:
    words = _words()
    if circle in words["abroad"]:
        people = words["abroad"][circle]
        return Person(*people[number % len(people)])
    firsts, lasts = words["first_names"], words["last_names"]
    number += {"colleague": 0, "client": 17, "friend": 34, "poster": 45}[circle]
    first = firsts[number % len(firsts)]
    last = lasts[(number + number // len(firsts) + len(circle) * 7) % len(lasts)]
    name = f"{first} {last}"
    local = unicodedata.normalize("NFKD", f"{first}.{last}".lower()).encode("ascii", "ignore")
    signature = ""
    if circle == "colleague":
        domain = home if _EXAMPLE_DOMAIN.search(home) else "harbourline.example"
    elif circle == "client":
        firm = words["firms"][number % len(words["firms"])]
        domain = f"{firm.split()[0].lower()}.example"
        signature = f"\n\n-- \n{name}\n{words['roles'][number % len(words['roles'])]}, {firm}"
    else:
        domain = ("example.net", "example.org", "post.example")[number % 3]
    return Person(name, first, f"{local.decode()}@{domain}", signature)


class Cast(dict[str, str]):
    """Fills a slot when it is first read, so a thread's turns must be told in order.

    A digit after a slot's name gives another value of that kind: `{city}`, `{city2}`.
    """

    def __init__(self, address: str, circle: str, seed: int, crowd: int, start_ms: int) -> None:
        self._rng = Random(seed)
        self._start_ms = start_ms
        home = address.rpartition("@")[2]
        # Squaring makes a few people frequent and leaves a long tail.
        a = int(crowd * self._rng.random() ** 2)
        b = a + 1 + int(3 * self._rng.random())
        self.people = {
            "me": owner(address),
            "a": _person(circle, a, home),
            "b": _person(circle, b, home),
        }
        super().__init__({role: person.first for role, person in self.people.items()})

    def __missing__(self, slot: str) -> str:
        value = self[slot] = self._draw(slot.rstrip("0123456789"))
        return value

    def meeting(self) -> datetime:
        """A weekday some days after the thread began, which `{day}` and `{date}` name."""
        day = datetime.fromtimestamp(self._start_ms // 1000, UTC) + timedelta(days=4)
        if day.weekday() > 4:
            day += timedelta(days=3)
        return day.replace(hour=14, minute=0, second=0)

    def _draw(self, kind: str) -> str:
        rng = self._rng
        if kind in _NUMBERS:
            return str(rng.randint(*_NUMBERS[kind]))
        match kind:
            case "price":
                return f"{rng.uniform(8, 190):.2f}"
            case "sum":
                return f"{rng.randint(24, 960) * 50:,}"
            case "coined":
                return "".join(rng.choices(_SYLLABLES, k=3)).title()
            case "someone":
                return f"{rng.choice(_words()['first_names'])} {rng.choice(_words()['last_names'])}"
            case "day":
                return f"{self.meeting():%A}"
            case "date":
                day = self.meeting()
                return f"{day.day} {day:%B}"
        choices: list[str] = _words()["slots"][kind]
        word = rng.choice(choices)
        return choices[choices.index(word) - 1] if word in self.values() else word
