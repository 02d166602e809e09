"""Calling a provider while a user waits: its failures become refusals that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from index.clock import when
from index.errors import BadGateway, NotFound, TryLater, Unavailable
from ingest.provider import Gone, GrantRevoked, Rejected, RetryLater, Unparsable
from workers.inboxes.mailbox import Mailbox


@contextmanager
def calling_provider(mailbox: Mailbox) -> Iterator[None]:
    try:
        yield
    except GrantRevoked:
        mailbox.note_revoked()
        raise mailbox.reconnect_refusal() from None
    except Gone:
        raise NotFound(f"{mailbox.provider.name} no longer has this.") from None
    except RetryLater as error:
        if wait := max(error.seconds or 0, mailbox.provider.throttle().pause_seconds):
            text = f"{error} Try again {when(mailbox.clock(), wait)}."
            raise TryLater(text, wait) from None
        raise Unavailable(f"{error} Try again in a moment.") from None
    except (Rejected, Unparsable) as error:
        raise BadGateway(str(error)) from None
