"""Tools that list, search and read mail."""
