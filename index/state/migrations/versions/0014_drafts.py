"""Who has read each draft, which drafts were made anew, and what an edit replaced."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def _draft() -> list[sa.Column[str]]:
    inbox = sa.ForeignKey("inboxes.id", ondelete="CASCADE")
    return [
        sa.Column("inbox_id", sa.String, inbox, nullable=False, primary_key=True),
        sa.Column("draft_id", sa.String, primary_key=True),
    ]


def upgrade() -> None:
    op.add_column("actions", sa.Column("sealed_undo", sa.Text))
    op.create_table(
        "draft_reads",
        *_draft(),
        sa.Column("actor", sa.String, primary_key=True),
        sa.Column("fingerprints", sa.JSON, nullable=False),
        sa.Column("read_at", sa.Double, nullable=False),
    )
    op.create_table("replaced_drafts", *_draft(), sa.Column("gmail_id", sa.String, nullable=False))
