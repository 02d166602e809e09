"""Gmail's search syntax, answered from the word index and DuckDB."""
