"""Each user's triage profile."""

import msgspec
from sqlalchemy import JSON, Column, Engine, Table, delete, insert, select

from index.state.database import metadata
from index.state.users import owner_column
from index.triage.profile import Profile

profiles = Table(
    "profiles", metadata, owner_column(primary_key=True), Column("profile", JSON, nullable=False)
)


class Profiles:
    """Kept in memory, as every list needs one. Only the node that owns a user writes theirs."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._known: dict[str, Profile] = {}

    def of(self, user_id: str) -> Profile:
        if user_id not in self._known:
            self._known.setdefault(user_id, self.stored(user_id))
        return self._known[user_id]

    def stored(self, user_id: str) -> Profile:
        """From the database, so it is also right on a node that does not own the user."""
        with self._engine.connect() as connection:
            mine = profiles.c.user_id == user_id
            stored = connection.scalar(select(profiles.c.profile).where(mine))
        return msgspec.convert(stored or {}, Profile)

    def forget(self, user_id: str) -> None:
        self._known.pop(user_id, None)

    def save(self, user_id: str, profile: Profile) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(profiles).where(profiles.c.user_id == user_id))
            row = {"user_id": user_id, "profile": msgspec.to_builtins(profile)}
            connection.execute(insert(profiles), row)
        self._known[user_id] = profile
