"""The DuckDB instance that a node's inboxes share."""

from pathlib import Path

import duckdb

Engine = duckdb.DuckDBPyConnection

# Queries here read one table and take a millisecond or two, so these passes cost more than they
# save. The first even turns a top 25 into a self-join.
_UNHELPFUL_OPTIMIZERS = """late_materialization statistics_propagation column_lifetime
    common_subexpressions common_aggregate common_subplan compressed_materialization reorder_filter
    filter_pullup cte_filter_pusher join_elimination""".split()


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
    engine.execute(f"SET disabled_optimizers = '{','.join(_UNHELPFUL_OPTIMIZERS)}'")
    return engine
