"""Users, their inboxes and profiles, and link flows under way."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _owner(*, primary_key: bool = False) -> sa.Column[str]:
    user = sa.ForeignKey("users.id", ondelete="CASCADE")
    return sa.Column("user_id", sa.String, user, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "inboxes",
        sa.Column("id", sa.String, primary_key=True),
        _owner(),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("address", sa.String, nullable=False),
        sa.Column("aliases", sa.JSON, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("sealed_grant", sa.Text),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("granted_at", sa.Double),
        sa.Column("needs_reconnect", sa.Boolean, nullable=False),
        sa.Column("watch_wanted", sa.Boolean, nullable=False),
        sa.Column("watch_expires_at", sa.Double),
        sa.Column("triaged_at", sa.Double),
    )
    op.create_index("inboxes_by_user", "inboxes", ["user_id"])
    op.create_index("inboxes_by_address", "inboxes", ["address"])
    op.create_table(
        "profiles", _owner(primary_key=True), sa.Column("profile", sa.JSON, nullable=False)
    )
    op.create_table(
        "link_flows",
        sa.Column("state", sa.String, primary_key=True),
        _owner(),
        sa.Column("sealed_flow", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
