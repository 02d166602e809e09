"""The outbox and the curation ledger, and what an inbox needs to send and to adopt an import."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _inbox(*, primary_key: bool = False) -> sa.Column[str]:
    inbox = sa.ForeignKey("inboxes.id", ondelete="CASCADE")
    return sa.Column("inbox_id", sa.String, inbox, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.add_column("inboxes", sa.Column("send_as", sa.JSON, nullable=False, server_default="[]"))
    op.add_column(
        "inboxes", sa.Column("holds_import", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("inboxes", sa.Column("notice", sa.Text))
    op.create_table(
        "actions",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column(
            "user_id", sa.String, sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False
        ),
        _inbox(),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("verb", sa.String, nullable=False),
        sa.Column("client", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("started_at", sa.Double),
        sa.Column("undone_at", sa.Double),
        sa.Column("undoable", sa.Boolean, nullable=False),
        sa.Column("changed", sa.Integer, nullable=False),
        sa.Column("draft_id", sa.String),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary),
        sa.Column("error", sa.Text),
        sa.Column("error_status", sa.Integer),
        sa.Column("reported", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("actions_by_id", "actions", ["id"])
    op.create_index("actions_by_state", "actions", ["inbox_id", "state"])
    op.create_index("actions_by_user", "actions", ["user_id", "seq"])
    op.create_table(
        "curations",
        _inbox(primary_key=True),
        sa.Column("thread_id", sa.String, primary_key=True),
        sa.Column("bucket", sa.String, nullable=False),
        sa.Column("importance", sa.Double),
        sa.Column("sealed_notes", sa.Text, nullable=False),
        sa.Column("suggested_action", sa.String, nullable=False),
        sa.Column("draft_id", sa.String),
        sa.Column("confidence", sa.Double),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("curator_version", sa.String),
        sa.Column("curated_history_id", sa.String),
        sa.Column("seen_key", sa.BigInteger),
        sa.Column("curated_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
