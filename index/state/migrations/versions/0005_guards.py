"""Guards on sending."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    user = sa.ForeignKey("users.id", ondelete="CASCADE")
    op.create_table(
        "guards",
        sa.Column("user_id", sa.String, user, nullable=False, primary_key=True),
        sa.Column("needs_approval", sa.Boolean, nullable=False),
        sa.Column("allowed_recipients", sa.JSON, nullable=False),
    )
