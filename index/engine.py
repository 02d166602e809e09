"""The DuckDB instance that a node's inboxes share."""

from index.store.tables import start_duckdb as Engine

__all__ = ["Engine"]
