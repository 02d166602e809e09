"""Tools that the views call."""
