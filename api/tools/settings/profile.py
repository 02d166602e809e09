"""The triage profile, and the stamp that ends a triage."""

from datetime import datetime
from typing import Annotated, ClassVar

from msgspec.structs import asdict
from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Arguments, Camel, CamelArguments, InInbox
from index.records import Kind
from index.triage.filters import WAITING_LIMIT_DAYS
from index.triage.profile import Profile
from workers.mail.profile import Preferences
from workers.mail.times import moment

MAX_SENDERS = 5000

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
def get_triage_profile(
    caller: Caller, request: Arguments, preferences: Preferences
) -> TriageProfile:
    """The user's VIPs, sender corrections, time zone and other triage preferences."""
    return triage_profile(*preferences.of(caller.user_id))


@tool(Access.WRITE, toolset="settings")
def update_triage_profile(
    caller: Caller, request: ProfileChange, preferences: Preferences
) -> TriageProfile:
    """Change triage preferences. What is omitted is kept. Mail already indexed is sorted anew."""
    typed = request.model_dump(exclude={"inbox_names"}, exclude_none=True, by_alias=False)
    if "time_zone" in request.model_fields_set:
        typed["time_zone"] = request.time_zone or ""
    preferences.update(caller.user_id, typed, request.inbox_names or {})
    return triage_profile(*preferences.of(caller.user_id))


@tool(Access.WRITE)
def end_triage(caller: Caller, request: InInbox, preferences: Preferences) -> TriageEnded:
    """Note that the user has seen their mail. The `since` filter then starts from now."""
    return TriageEnded(ended_at=moment(preferences.end_triage(caller.user_id, request.inbox)))


def triage_profile(profile: Profile, inbox_names: dict[str, str]) -> TriageProfile:
    return TriageProfile(**asdict(profile), inbox_names=inbox_names)
