"""What a check found."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from workers.inboxes.mailbox import Mailbox

Status = Literal["pass", "warn", "fail"]
_NAMED = 20


class Finding(NamedTuple):
    status: Status
    message: str
    detail: str = ""
    """What to do, and which inboxes it concerns."""
    fixes: Sequence[Callable[[], object]] = ()


def inboxes(count: int) -> str:
    return "1 inbox" if count == 1 else f"{count:,} inboxes"


def listing(advice: str, troubles: Mapping[Mailbox, str]) -> str:
    lines = [
        f"{one.inbox.address or 'An import'} (user {one.inbox.user_id}, id {one.id}): {trouble}"
        for one, trouble in list(troubles.items())[:_NAMED]
    ]
    more = [f"And {len(troubles) - _NAMED:,} more."] if len(troubles) > _NAMED else []
    return "\n".join([advice, *lines, *more])
