"""A cursor in the new-mail feed for each consumer. Webhooks keep the places that they had."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def _reader() -> list[sa.Column[str]]:
    inbox = sa.ForeignKey("inboxes.id", ondelete="CASCADE")
    return [
        sa.Column("inbox_id", sa.String, inbox, nullable=False, primary_key=True),
        sa.Column("consumer", sa.String, primary_key=True),
    ]


def upgrade() -> None:
    op.create_table(
        "feed_cursors",
        *_reader(),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("position", sa.String, nullable=False),
    )
    op.create_table(
        "feed_seen",
        *_reader(),
        sa.Column("message_id", sa.String, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.execute(
        "INSERT INTO feed_cursors SELECT inbox_id, 'webhooks', since, cursor FROM webhook_marks"
    )
    op.execute(
        "INSERT INTO feed_seen SELECT inbox_id, 'webhooks', message_id, at FROM webhook_seen"
    )
    op.drop_table("webhook_marks")
    op.drop_table("webhook_seen")
