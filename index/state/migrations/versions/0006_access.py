"""Browser sessions, one-time links, and the MCP clients that sign in with OAuth."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _owner() -> sa.Column[str]:
    user = sa.ForeignKey("users.id", ondelete="CASCADE")
    return sa.Column("user_id", sa.String, user, nullable=False)


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("digest", sa.String, primary_key=True),
        _owner(),
        sa.Column("door", sa.String, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "sign_in_links",
        sa.Column("digest", sa.String, primary_key=True),
        _owner(),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
