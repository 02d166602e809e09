"""Users and their inboxes: connecting, loading and deleting them."""
