"""Rules, and the senders that a user has unsubscribed from."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def _owner(*, primary_key: bool) -> sa.Column[str]:
    user = sa.ForeignKey("users.id", ondelete="CASCADE")
    return sa.Column("user_id", sa.String, user, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.create_table(
        "rules",
        sa.Column("id", sa.String, primary_key=True),
        _owner(primary_key=False),
        sa.Column("inbox_id", sa.String, sa.ForeignKey("inboxes.id", ondelete="CASCADE")),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("query", sa.Text, nullable=False),
        sa.Column("actions", sa.JSON, nullable=False),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("made_by", sa.String, nullable=False),
        sa.Column("by_agent", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("saved_at", sa.Double, nullable=False),
        sa.Column("count", sa.Integer, nullable=False),
        sa.Column("last_run_at", sa.Double),
    )
    op.create_table(
        "unsubscribes",
        _owner(primary_key=True),
        sa.Column("address", sa.String, primary_key=True),
        sa.Column("method", sa.String, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
