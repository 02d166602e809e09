"""Opening and migrating the state database."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Engine, MetaData, RowMapping, create_engine, event, exc, make_url
from sqlalchemy.engine import ExceptionContext

from index.errors import Invalid, NewerFormat, Unavailable

metadata = MetaData()

_MIGRATION_LOCK = 0x6D61696C70616E65
"""Any number, as long as all nodes use the same."""


def open_database(url: str | URL, *, patience: float = 30) -> Engine:
    """Connect, and bring the schema up to date."""
    engine = connect(url, patience=patience)
    try:
        _migrate(engine)
    except DatabaseDown as error:
        engine.dispose()
        cause = str(error.__cause__).partition("\n")[0]
        raise Unavailable(
            f"The database in MAILPANE_DATABASE_URL cannot be opened: {cause}"
        ) from None
    except BaseException:
        engine.dispose()
        raise
    return engine


def connect(url: str | URL, *, patience: float = 30) -> Engine:
    """`patience` is how long PostgreSQL lets a stalled process keep its locks, in seconds."""
    url = make_url(url)
    # Parameters hold grants and mail, and an exception's text ends up in the log.
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, hide_parameters=True)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    if "@" in (url.host or ""):
        # The driver's own error would quote the rest of the password.
        raise Invalid("In the password in MAILPANE_DATABASE_URL, write @ as %40.")
    milliseconds = int(patience * 1000)
    options = (
        f"{url.query.get('options', '')} -c idle_in_transaction_session_timeout={milliseconds}"
    )
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=16,
        connect_args={"connect_timeout": 5, "tcp_user_timeout": 10_000, "options": options},
    )
    event.listen(engine, "handle_error", _as_refusal)
    return engine


def _configure_sqlite(connection: Any, _record: Any) -> None:
    # FULL, because an acknowledged change must survive a power cut.
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute("PRAGMA secure_delete=ON")  # A deleted account's rows are overwritten.


class DatabaseDown(Unavailable):
    """It can strike after a commit, or during one, so it never says that nothing happened."""

    def __init__(self) -> None:
        super().__init__(
            "The state database cannot be reached. If this request was a change, it may or may "
            "not have been made. Repeat it with the same idempotency key."
        )


def _as_refusal(context: ExceptionContext) -> None:
    error = context.sqlalchemy_exception
    if context.is_pre_ping:
        return
    if context.is_disconnect or isinstance(error, exc.OperationalError):
        raise DatabaseDown from context.original_exception
    if isinstance(error, exc.DataError):
        raise Invalid("A value cannot be stored: it is out of range, or holds a NUL character.")


def _migrate(engine: Engine) -> None:
    config = Config()
    config.set_main_option("script_location", "index.state:migrations")
    scripts = ScriptDirectory.from_config(config)
    with engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            # Nodes that start together wait here, and then find nothing left to do.
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        found = MigrationContext.configure(connection).get_current_revision()
        if found == scripts.get_current_head():
            return
        if found and found not in {script.revision for script in scripts.walk_revisions()}:
            raise NewerFormat("The state database", found, scripts.get_current_head())
        if engine.dialect.name == "sqlite":
            # The driver opens no transaction for DDL, so a crash would leave half a schema.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def fields_of(row: RowMapping) -> dict[str, Any]:
    """SQLAlchemy's column names are a subclass of str, which msgspec does not take."""
    return {str.__str__(name): value for name, value in row.items()}


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))
