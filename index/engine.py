"""The DuckDB instance that a node's inboxes share."""

from pathlib import Path

import duckdb

Engine = duckdb.DuckDBPyConnection


def start_engine(spill: Path) -> Engine:
    engine = duckdb.connect(
        config={
            # A page gains nothing from more, and each query then runs on its caller's thread.
            "threads": 1,
            "memory_limit": "512MB",
            "temp_directory": str(spill),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    # It turns a top 25 into a self-join, which doubles the time on rows this narrow.
    engine.execute("SET disabled_optimizers = 'late_materialization'")
    return engine
