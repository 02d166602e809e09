"""Copying the state database, between SQLite and PostgreSQL in either direction."""

from sqlalchemy import Connection, Engine, MetaData, delete, func, insert, select

_OF_ONE_INSTALLATION = {"alembic_version", "cluster", "nodes", "placements", "inbox_files"}


def copy_state(source: Engine, target: Connection) -> None:
    """As of one moment, into a database with the same schema and no users."""
    theirs, ours = MetaData(), MetaData()
    ours.reflect(target)
    with source.connect() as reading:
        if source.dialect.name == "sqlite":
            reading.exec_driver_sql("BEGIN")
        else:
            reading.execution_options(isolation_level="REPEATABLE READ")
            reading.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        theirs.reflect(reading)
        for table in ours.sorted_tables:
            if table.name in _OF_ONE_INSTALLATION:
                continue
            target.execute(delete(table))
            query = select(theirs.tables[table.name]).execution_options(yield_per=100)
            for rows in reading.execute(query).mappings().partitions():
                target.execute(insert(table), [dict(row) for row in rows])
            column = table.autoincrement_column
            if target.dialect.name == "postgresql" and column is not None:
                # PostgreSQL's counters take no notice of ids that were given.
                counter = func.pg_get_serial_sequence(table.name, column.name)
                target.execute(select(func.setval(counter, func.max(column))))
