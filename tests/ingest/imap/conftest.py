from tests.imap_servers import account, box, kind, pane, servers  # noqa: F401
