"""Webhook deliveries are kept for a while after they end, with the outcome of their last try."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("webhook_deliveries", sa.Column("tried_at", sa.Double))
    op.add_column("webhook_deliveries", sa.Column("error", sa.Text))
    subscription = sa.ForeignKey("webhook_subscriptions.id", ondelete="CASCADE")
    inbox = sa.ForeignKey("inboxes.id", ondelete="CASCADE")
    op.create_table(
        "webhook_past_deliveries",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("subscription_id", sa.String, subscription, nullable=False),
        sa.Column("inbox_id", sa.String, inbox, nullable=False),
        sa.Column("event_id", sa.String, nullable=False),
        sa.Column("sealed_body", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("tried_at", sa.Double, nullable=False),
        sa.Column("error", sa.Text),
    )
    for column in ("subscription_id", "inbox_id", "tried_at"):
        name = f"webhook_past_deliveries_by_{column}"
        op.create_index(name, "webhook_past_deliveries", [column])
