"""Each user's Google account, and whether they are suspended."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    for name in ("google_sub", "address", "hosted_domain"):
        op.add_column("users", sa.Column(name, sa.String))
    for name in ("suspended_at", "unlisted_at"):
        op.add_column("users", sa.Column(name, sa.Double))
    op.execute("UPDATE users SET address = id WHERE google_sign_in_at IS NOT NULL")
    op.create_index("users_by_google_sub", "users", ["google_sub"], unique=True)
    op.create_index("users_by_address", "users", ["address"], unique=True)
