"""Telling a user's own servers about new mail."""
