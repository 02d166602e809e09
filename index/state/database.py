"""Opening and migrating the state database."""

from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Engine, MetaData, RowMapping, create_engine, event

from index.errors import NewerFormat

metadata = MetaData()


def open_database(url: str | URL) -> Engine:
    """Connect, and bring the schema up to date."""
    # Parameters hold grants and mail, and an exception's text ends up in the log.
    engine = create_engine(url, hide_parameters=True)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
    _migrate(engine)
    return engine


def _configure_sqlite(connection: Any, _record: Any) -> None:
    # FULL, because an acknowledged change must survive a power cut.
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _migrate(engine: Engine) -> None:
    config = Config()
    config.set_main_option("script_location", "index.state:migrations")
    scripts = ScriptDirectory.from_config(config)
    with engine.begin() as connection:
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
