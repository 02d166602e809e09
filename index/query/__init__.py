"""Questions put to an inbox's tables: lists, threads and statistics."""
