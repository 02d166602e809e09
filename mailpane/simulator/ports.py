"""Loopback ports for servers that must be told their port before they start."""

import secrets
import socket

# Linux gives ports from 32768 up to any socket that asks for none, outgoing connections included.
# One of those could be taken again before the server has started, or while it restarts.
_PORTS = range(20_000, 32_768)
_given: set[int] = set()


def free_port() -> int:
    """A port that nothing is bound to, and that this process has not been given before."""
    for _ in _PORTS:
        port = secrets.choice(_PORTS)
        if port not in _given and _can_bind(port):
            _given.add(port)
            return port
    raise OSError("No loopback port is free.")


def _can_bind(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
