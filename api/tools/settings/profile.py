"""The triage profile, and the stamp that ends a triage."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, ClassVar

import msgspec
from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Arguments, Camel, CamelArguments, InInbox, moment
from api.tools.common.times import zone_named
from index.errors import Conflict, Invalid, NewerFormat, Unreadable
from index.records import Kind
from index.triage.filters import WAITING_LIMIT_DAYS
from ingest.mime import parse_addresses
from workers.accounts.mailbox import Mailbox
from workers.imports.importer import inbox_name

MAX_SENDERS = 5000

_DOMAIN = re.compile(r"\*?@?((?:[\w-]+\.)+[\w-]+)")
_ADDRESS = re.compile(r"[^\s@]+@[\w.-]+")

Sender = Annotated[str, Field(max_length=1000)]


class TriageProfile(Camel):
    vips: list[str]
    sender_kinds: dict[str, Kind]
    attention_days: int
    waiting_days: int
    time_zone: str | None
    inbox_names: dict[str, str]


class ProfileChange(CamelArguments):
    omitted_differs_from_null: ClassVar[bool] = True

    vips: list[Sender] | None = Field(
        None, max_length=MAX_SENDERS, description="Addresses and @domains. Replaces the list."
    )
    sender_kinds: dict[Sender, Annotated[Kind, ANY_CASE]] | None = Field(
        None, max_length=MAX_SENDERS, description="By address or @domain. Replaces the map."
    )
    attention_days: int | None = Field(
        None, ge=0, le=90, description="Days that unread automated mail stays in `needs`. 0: all."
    )
    waiting_days: int | None = Field(
        None, ge=0, le=WAITING_LIMIT_DAYS, description="Days until sent mail is `waiting`."
    )
    time_zone: str | None = Field(None, description="IANA name. Empty clears it.")
    inbox_names: dict[str, str] | None = Field(None, description="New names, by inbox.")


class TriageEnded(Camel):
    ended_at: datetime


@tool(toolset="settings")
def get_triage_profile(caller: Caller, request: Arguments) -> TriageProfile:
    """The user's VIPs, sender corrections, time zone and other triage preferences."""
    mailboxes = caller.node.mailboxes.of(caller.user_id)
    profile = msgspec.structs.asdict(caller.node.profiles.of(caller.user_id))
    return TriageProfile(**profile, inbox_names={one.id: one.inbox.name for one in mailboxes})


@tool(Access.WRITE, toolset="settings")
def update_triage_profile(caller: Caller, request: ProfileChange) -> TriageProfile:
    """Change triage preferences. What is omitted is kept. Mail already indexed is sorted anew."""
    node, user_id = caller.node, caller.user_id
    values: dict[str, Any] = request.model_dump(
        include={"attention_days", "waiting_days"}, exclude_none=True, by_alias=False
    )
    if request.vips is not None:
        values["vips"] = tuple(dict.fromkeys(_senders(request.vips, "vips")))
    if request.sender_kinds is not None:
        kinds = request.sender_kinds.items()
        values["sender_kinds"] = {
            sender: kind for typed, kind in kinds for sender in _senders([typed], "senderKinds")
        }
    if "time_zone" in request.model_fields_set:
        typed = (request.time_zone or "").strip()
        values["time_zone"] = zone_named(typed).key if typed else None
    with node.mailboxes.changing:
        names = _new_names(caller, request.inbox_names or {})
        node.profiles.save(user_id, msgspec.structs.replace(node.profiles.of(user_id), **values))
        for mailbox, name in names.items():
            mailbox.update(name=name)
    for mailbox in node.mailboxes.of(user_id):
        with suppress(Unreadable, NewerFormat):  # It is sorted anew when it next opens.
            mailbox.apply_profile()
    return get_triage_profile(caller, Arguments())


@tool(Access.WRITE)
def end_triage(caller: Caller, request: InInbox) -> TriageEnded:
    """Note that the user has seen their mail. The `since` filter then starts from now."""
    now = caller.node.clock()
    for mailbox in caller.node.mailboxes.of(caller.user_id, request.inbox):
        mailbox.update(triaged_at=now)
    return TriageEnded(ended_at=moment(now))


def _senders(entries: Iterable[str], field: str) -> Iterable[str]:
    for entry in filter(None, map(str.strip, entries)):
        if domain := _DOMAIN.fullmatch(entry.lower()):
            yield f"@{domain[1]}"
            continue
        found = [person.address for person in parse_addresses(entry.removeprefix("mailto:"))]
        if not any(found) or not all(map(_ADDRESS.fullmatch, filter(None, found))):
            raise Invalid(f"In `{field}`, {entry[:100]!r} is neither an address nor an @domain.")
        yield from filter(None, found)


def _new_names(caller: Caller, typed: dict[str, str]) -> dict[Mailbox, str]:
    mailboxes, user_id = caller.node.mailboxes, caller.user_id
    new = {mailboxes.one(user_id, old): inbox_name(name) for old, name in typed.items()}
    taken = [new.get(one, one.inbox.name).casefold() for one in mailboxes.of(user_id)]
    taken += [one.id for one in mailboxes.of(user_id)]
    for name in new.values():
        if taken.count(name.casefold()) > 1:
            raise Conflict(f"Two inboxes cannot both be called {name}.")
    return new
