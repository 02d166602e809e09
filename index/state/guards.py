"""What a user allows their agents to send. Never cached: a send reads it in its own transaction."""

from msgspec import Struct
from sqlalchemy import JSON, Boolean, Column, Connection, Table, delete, insert, select

from index.state.database import metadata
from index.state.users import owner_column

guards = Table(
    "guards",
    metadata,
    owner_column(primary_key=True),
    Column("needs_approval", Boolean, nullable=False),
    Column("allowed_recipients", JSON, nullable=False),
)


class Guards(Struct, frozen=True):
    needs_approval: bool = False
    allowed_recipients: tuple[str, ...] = ()
    """Addresses and `@domains`, in lower-case ASCII. Empty allows everyone."""

    def allows(self, address: str) -> bool:
        """Exactly as listed: a subdomain or a +tag may belong to someone else."""
        if not self.allowed_recipients:
            return True
        local, at, domain = address.lower().rpartition("@")
        return bool(local) and not {local + at + domain, at + domain}.isdisjoint(
            self.allowed_recipients
        )


def read(connection: Connection, user_id: str) -> Guards:
    row = connection.execute(select(guards).where(guards.c.user_id == user_id)).first()
    return Guards(row.needs_approval, tuple(row.allowed_recipients)) if row else Guards()


def write(connection: Connection, user_id: str, chosen: Guards) -> None:
    connection.execute(delete(guards).where(guards.c.user_id == user_id))
    connection.execute(
        insert(guards).values(
            user_id=user_id,
            needs_approval=chosen.needs_approval,
            allowed_recipients=list(chosen.allowed_recipients),
        )
    )
