"""Several nodes on one PostgreSQL. See docs/operations.md."""
