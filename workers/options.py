"""What a node is told. Settings are read in `mailpane/`, and handed down as this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Engine

from index.state.database import open_database, sqlite_url


@dataclass(frozen=True)
class NodeOptions:
    home: Path
    secret_key: str = field(repr=False)
    public_url: str
    """With no trailing slash."""
    google_api_url: str = "https://gmail.googleapis.com/"
    google_issuer_url: str = "https://accounts.google.com"
    google_client_id: str | None = None
    google_client_secret: str | None = field(default=None, repr=False)
    pubsub_topic: str | None = None
    pubsub_subscription: str | None = None
    push_audience: str | None = None
    push_service_account: str | None = None
    poll_seconds: float | None = None
    """None: every 30 seconds, or every 300 under a live watch."""
    backfill_days: int = 90
    quota_units_per_minute: int = 6000
    quota_prices: Mapping[str, int] = field(default_factory=dict)
    """Replaces single entries of the built-in price list."""
    download_mb_per_day: int = 2000
    redis_url: str | None = field(default=None, repr=False)
    database_url: str | None = field(default=None, repr=False)
    node_id: str = "local"
    node_url: str | None = None
    """Where the other nodes reach this one."""
    lease_seconds: float = 30
    snapshot_url: str | None = field(default=None, repr=False)
    snapshot_seconds: float = 3600
    worker_threads: int = 8
    project_quota_units_per_minute: int = 1_200_000
    allowed_users: tuple[str, ...] = ()
    """Addresses and `@domains` that may sign in with Google, in lower case."""
    admins: tuple[str, ...] = ()
    """The users whose browser sessions may open the operator's pages."""
    rate_limit: str | None = None
    """In the notation of the `limits` library. None is no limit."""
    undo_send_seconds: float = 10
    """How long a send from the composer waits."""
    webhook_allow_private: bool = False
    imap_allow_private: bool = False
    ca_file: Path | None = None
    pdf_font: Path | None = None
    pdf_certificate: Path | None = None
    pdf_certificate_password: str | None = field(default=None, repr=False)


def open_state(options: NodeOptions) -> Engine:
    url = options.database_url or sqlite_url(options.home / "state.db")
    return open_database(url, patience=max(options.lease_seconds, 5))
