"""Webhook subscriptions, the record of what was announced, and the deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def _inbox(*, primary_key: bool = False) -> sa.Column[str]:
    inbox = sa.ForeignKey("inboxes.id", ondelete="CASCADE")
    return sa.Column("inbox_id", sa.String, inbox, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.create_table(
        "webhook_subscriptions",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column(
            "user_id", sa.String, sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("event_types", sa.JSON, nullable=False),
        sa.Column("sealed_secret", sa.Text, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("last_attempt_at", sa.Double),
        sa.Column("last_error", sa.Text),
    )
    op.create_index("webhook_subscriptions_by_user", "webhook_subscriptions", ["user_id"])
    op.create_table(
        "webhook_marks",
        _inbox(primary_key=True),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("cursor", sa.String, nullable=False),
    )
    op.create_table(
        "webhook_seen",
        _inbox(primary_key=True),
        sa.Column("message_id", sa.String, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column(
            "subscription_id",
            sa.String,
            sa.ForeignKey("webhook_subscriptions.id", ondelete="CASCADE"),
            nullable=False,
        ),
        _inbox(),
        sa.Column("event_id", sa.String, nullable=False),
        sa.Column("sealed_body", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
    )
    op.create_index(
        "webhook_deliveries_by_lane",
        "webhook_deliveries",
        ["inbox_id", "subscription_id", "due_at"],
    )
