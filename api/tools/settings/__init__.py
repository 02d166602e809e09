"""Tools for accounts, the profile, webhooks and the server's settings."""
