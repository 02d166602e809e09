"""Nodes, the users placed on them, and where each inbox's files are."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    cluster = op.create_table("cluster", sa.Column("id", sa.String, primary_key=True))
    op.bulk_insert(cluster, [{"id": secrets.token_hex(8)}])
    op.create_table(
        "nodes",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("url", sa.String, nullable=False),
        sa.Column("home", sa.String, nullable=False),
        sa.Column("run", sa.String),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("takes_users", sa.Boolean, nullable=False),
    )
    op.create_table(
        "placements",
        sa.Column(
            "user_id", sa.String, sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("node_id", sa.String, nullable=False, index=True),
    )
    op.create_table(
        "inbox_files",
        sa.Column(
            "inbox_id", sa.String, sa.ForeignKey("inboxes.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("home", sa.String),
        sa.Column("snapshot", sa.String),
        sa.Column("snapshot_at", sa.Double),
        sa.Column("snapshot_messages", sa.Integer, nullable=False),
        sa.Column("imported_at", sa.Double),
        sa.Column("refetching", sa.Boolean, nullable=False),
    )
