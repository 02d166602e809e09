"""Calling Gmail while a caller waits: its failures become refusals that say what to do."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from index.errors import BadGateway, Forbidden, NotFound, Unavailable
from ingest.gmail.errors import Gone, GrantRevoked, Rejected, RetryLater
from workers.mailbox import Mailbox


@contextmanager
def asking_gmail(mailbox: Mailbox) -> Iterator[None]:
    try:
        yield
    except GrantRevoked:
        mailbox.note_revoked()
        raise Forbidden(mailbox.reconnect_advice()) from None
    except Gone:
        raise NotFound("Gmail no longer has this.") from None
    except RetryLater as error:
        when = f"in {math.ceil(error.seconds)} seconds" if error.seconds else "in a moment"
        raise Unavailable(f"{error} Try again {when}.") from None
    except Rejected as error:
        raise BadGateway(str(error)) from None
