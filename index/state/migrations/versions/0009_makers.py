"""The key that made each key and webhook. For those from before, it is not known."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("api_keys", "webhook_subscriptions"):
        op.add_column(table, sa.Column("made_by", sa.Integer))
