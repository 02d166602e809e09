"""PDFs that are being filled or signed, and the record of attempts to sign them."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _owner() -> sa.Column[str]:
    user = sa.ForeignKey("users.id", ondelete="CASCADE")
    return sa.Column("user_id", sa.String, user, nullable=False)


def upgrade() -> None:
    op.create_table(
        "documents",
        sa.Column("id", sa.String, primary_key=True),
        _owner(),
        sa.Column("filename", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("page_count", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("sha256", sa.String, nullable=False),
        sa.Column("sealed_password", sa.Text),
        sa.Column("placement", sa.Text),
        sa.Column("token_hash", sa.String),
        sa.Column("signed_by", sa.String),
        sa.Column("signed_at", sa.Double),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_index("documents_by_user", "documents", ["user_id"])
    op.create_table(
        "signing_attempts",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        _owner(),
        sa.Column("document_id", sa.String, nullable=False),
        sa.Column("attempted_at", sa.Double, nullable=False),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
    op.create_index("signing_attempts_by_document", "signing_attempts", ["user_id", "document_id"])
    op.create_table(
        "seals",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("sealed_key", sa.Text, nullable=False),
    )
