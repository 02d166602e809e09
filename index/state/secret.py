"""Random secrets are stored as digests, so a copy of the database opens nothing."""

import hashlib


def digest_of(secret: str) -> str:
    # Each has 192 random bits or more, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
