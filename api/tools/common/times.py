"""Goes once its users call workers.mail.times."""

from zoneinfo import ZoneInfo

from api.tool import Caller
from workers.mail import times
from workers.mail.times import time_typed, zone_named

__all__ = ["time_typed", "zone_named", "zone_of"]


def zone_of(caller: Caller, typed: str | None = None) -> ZoneInfo | None:
    return times.zone_of(caller.node.profiles.of(caller.user_id), typed)
