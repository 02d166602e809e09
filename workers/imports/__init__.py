"""Importing saved mail into an inbox."""
