"""How each inbox's outbox stands."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Engine, func, select

from index.clock import DAY
from index.state.outbox import UNDER_WAY, State, actions


class OutboxCount(Struct):
    depth: int = 0
    oldest_at: float | None = None
    """When the change that has waited longest fell due."""
    failures: int = 0
    """In the last day."""
    in_doubt: int = 0


def count_actions(engine: Engine, inbox_ids: Sequence[str], now: float) -> dict[str, OutboxCount]:
    due_at = func.coalesce(actions.c.due_at, actions.c.created_at)
    query = (
        select(actions.c.inbox_id, actions.c.state, func.count(), func.min(due_at))
        .where(actions.c.inbox_id.in_(inbox_ids))
        .where(actions.c.state.in_([*UNDER_WAY, State.UNKNOWN, State.FAILED]))
        .where(
            (actions.c.state != State.FAILED)
            | (func.coalesce(actions.c.started_at, due_at) > now - DAY)
        )
        .group_by(actions.c.inbox_id, actions.c.state)
    )
    counts = {inbox_id: OutboxCount() for inbox_id in inbox_ids}
    with engine.connect() as connection:
        for inbox_id, state, number, oldest_at in connection.execute(query):
            count = counts[inbox_id]
            if state == State.FAILED:
                count.failures = number
            elif state == State.UNKNOWN:
                count.in_doubt = number
            else:
                count.depth += number
                count.oldest_at = min(oldest_at, count.oldest_at or oldest_at)
    return counts
