"""Whether the key or app that asked for a send may still send."""

from sqlalchemy import Connection, select

from index.state.api_keys import ASK_FIRST, api_keys, covers
from index.state.consents import consents


def may_still_send(connection: Connection, user_id: str, actor: str | None) -> bool:
    """`actor` is an action's. A browser's or the command line's sends are the user's own."""
    method, _, id = (actor or "").partition(":")
    if method == "oauth":
        scope = connection.scalar(select(consents.c.scope).where(consents.c.id == id))
        return scope is not None and covers([scope], ASK_FIRST)
    if method != "api_key" or not id.isdigit():
        return True
    # Revoking a key ends those that came from it, unless it was being replaced by one of them.
    family, keys = {int(id)}, api_keys.c
    later = select(keys.id, keys.made_by, keys.revoked).where(
        keys.user_id == user_id, keys.id >= int(id)
    )
    for key in connection.execute(later.order_by(keys.id)).all():
        if key.id in family or key.made_by in family:
            if not key.revoked:
                return True
            family.add(key.id)
    return False
