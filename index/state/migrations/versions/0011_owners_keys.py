"""Whether each key came from the data folder's owner, and so outlasts its user's admin rights."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    by_owner = sa.Column("by_owner", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("api_keys", by_owner)
    # Someone who has never signed in with Google got all their access from the owner.
    op.execute(
        "UPDATE api_keys SET by_owner = true "
        "WHERE user_id IN (SELECT id FROM users WHERE google_sign_in_at IS NULL)"
    )
