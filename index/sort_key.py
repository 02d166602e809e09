"""A message's key: one integer that names it in both stores and sorts by date.

The high bits are its time in milliseconds. The low 20 are a hash of its headers, so that mail
with equal dates has one order whether it came from Gmail or from a file.
"""

from hashlib import blake2b
from zlib import crc32

from index.records import Envelope

_HASH_BITS = 20
_LATEST_MS = (1 << 63 - _HASH_BITS) - 2

KEYS_PER_SECOND = 1000 << _HASH_BITS


def message_key(received_ms: int, envelope: Envelope) -> int:
    mark = f"{envelope.rfc_message_id} {envelope.sender.address} {envelope.subject}"
    return _first_key(received_ms) | crc32(mark.encode()) >> 32 - _HASH_BITS


def key_at(seconds: float) -> int:
    """The lowest key of mail received at or after this Unix time."""
    return _first_key(round(seconds * 1000))


def time_of(key: int) -> float:
    return (key >> _HASH_BITS) / 1000


def thread_key(thread_id: str) -> int:
    return int.from_bytes(blake2b(thread_id.encode(), digest_size=8).digest(), signed=True)


def _first_key(ms: int) -> int:
    return min(max(ms, 0), _LATEST_MS) << _HASH_BITS


def next_key(taken: int, message_id: str) -> int:
    """Another key in the same millisecond. An odd step visits all of them."""
    low = (1 << _HASH_BITS) - 1
    return taken & ~low | taken + (crc32(message_id.encode()) | 1) & low
