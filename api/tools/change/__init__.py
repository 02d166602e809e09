"""Tools that change labels, and undo."""
