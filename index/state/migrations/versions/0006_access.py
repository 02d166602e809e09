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
    op.add_column("users", sa.Column("google_sign_in_at", sa.Double))
    op.add_column("link_flows", sa.Column("taken_at", sa.Double))
    op.add_column("link_flows", sa.Column("outcome", sa.Text))
    op.create_table(
        "oauth_clients",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("sealed_record", sa.Text, nullable=False),
        sa.Column("waiting_since", sa.Double),
    )
    op.create_index("oauth_clients_by_wait", "oauth_clients", ["waiting_since"])
    op.create_table(
        "consents",
        sa.Column("id", sa.String, primary_key=True),
        _owner(),
        sa.Column("client_id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("place", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("renewed_at", sa.Double),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_index("consents_by_user", "consents", ["user_id"])
    consent = sa.ForeignKey("consents.id", ondelete="CASCADE")
    op.create_table(
        "oauth_tokens",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("consent_id", sa.String, consent, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.Column("spent_at", sa.Double),
    )
    op.create_index("oauth_tokens_by_consent", "oauth_tokens", ["consent_id"])
