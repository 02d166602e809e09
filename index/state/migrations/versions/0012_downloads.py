"""The bytes that each Gmail account has sent us in the last day."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "downloads",
        sa.Column("account", sa.String, primary_key=True),
        sa.Column("expires_at", sa.BigInteger, primary_key=True),
        sa.Column("bytes", sa.BigInteger, nullable=False),
    )
