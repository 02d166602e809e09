"""The key, app or browser that asked for each action. For those from before, it is not known."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("actions", sa.Column("actor", sa.String))
