"""A user's triage preferences, and the names of their inboxes."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from index.clock import Clock
from index.errors import Conflict, Invalid, NewerFormat, Unreadable
from index.state.profiles import Profiles
from index.triage.profile import Profile
from ingest.mime import parse_addresses
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, inbox_name
from workers.mail.times import zone_named

_DOMAIN = re.compile(r"\*?@?((?:[\w-]+\.)+[\w-]+)")
_ADDRESS = re.compile(r"[^\s@]+@[\w.-]+")


@dataclass(frozen=True)
class Preferences:
    """Reads and changes a user's profile. A change sorts the mail that is indexed anew."""

    mailboxes: Mailboxes
    profiles: Profiles
    clock: Clock

    def of(self, user_id: str) -> tuple[Profile, dict[str, str]]:
        """The profile, and each inbox's name by its id."""
        names = {one.id: one.inbox.name for one in self.mailboxes.of(user_id)}
        return self.profiles.of(user_id), names

    def update(self, user_id: str, typed: dict[str, Any], inbox_names: dict[str, str]) -> None:
        """`typed` has the fields of the profile that change, as the user typed them."""
        values = dict(typed)
        if "vips" in typed:
            values["vips"] = tuple(dict.fromkeys(_senders(typed["vips"], "vips")))
        if "sender_kinds" in typed:
            values["sender_kinds"] = {
                sender: kind
                for entry, kind in typed["sender_kinds"].items()
                for sender in _senders([entry], "senderKinds")
            }
        if "time_zone" in typed:
            zone = typed["time_zone"].strip()
            values["time_zone"] = zone_named(zone).key if zone else None
        with self.mailboxes.changing:
            names = self._new_names(user_id, inbox_names)
            self.profiles.save(
                user_id, msgspec.structs.replace(self.profiles.of(user_id), **values)
            )
            for mailbox, name in names.items():
                mailbox.update(name=name)
        for mailbox in self.mailboxes.of(user_id):
            with suppress(Unreadable, NewerFormat):  # It is sorted anew when it next opens.
                mailbox.apply_profile()

    def adopt_time_zone(self, user_id: str, name: str) -> None:
        """A browser's zone. It never replaces one that is set."""
        zone = zone_named(name).key
        with self.mailboxes.changing:
            if not (profile := self.profiles.of(user_id)).time_zone:
                self.profiles.save(user_id, msgspec.structs.replace(profile, time_zone=zone))

    def end_triage(self, user_id: str, inbox: str | None) -> float:
        now = self.clock()
        for mailbox in self.mailboxes.of(user_id, inbox):
            mailbox.update(triaged_at=now)
        return now

    def _new_names(self, user_id: str, typed: dict[str, str]) -> dict[Mailbox, str]:
        mine = self.mailboxes.of(user_id)
        new = {self.mailboxes.one(user_id, old): inbox_name(name) for old, name in typed.items()}
        taken = [new.get(one, one.inbox.name).casefold() for one in mine] + [m.id for m in mine]
        for name in new.values():
            if taken.count(name.casefold()) > 1:
                raise Conflict(f"Two inboxes cannot both be called {name}.")
        return new


def _senders(entries: Iterable[str], field: str) -> Iterable[str]:
    for entry in filter(None, map(str.strip, entries)):
        if domain := _DOMAIN.fullmatch(entry.lower()):
            yield f"@{domain[1]}"
            continue
        found = [person.address for person in parse_addresses(entry.removeprefix("mailto:"))]
        if not any(found) or not all(map(_ADDRESS.fullmatch, filter(None, found))):
            raise Invalid(f"In `{field}`, {entry[:100]!r} is neither an address nor an @domain.")
        yield from filter(None, found)
