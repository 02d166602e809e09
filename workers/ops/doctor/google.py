"""Checks of the setup at Google: the OAuth client, grants, watches and Pub/Sub."""

import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from index.clock import DAY, HOUR, Clock
from index.errors import Refusal
from ingest.provider import GrantRevoked, OverBudget, ProviderError, RetryLater
from workers.accounts.google import Google
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs import watch
from workers.ops.counters import Counters
from workers.ops.doctor.finding import Finding, inboxes, listing
from workers.options import NodeOptions

ASKING_SECONDS = 15
_REVOKED = "Google no longer accepts its grant."
_SETUP = "docs/guide/google-setup.md has the steps."


def oauth_client(google: Google, mailboxes: Mailboxes) -> Finding:
    try:
        google.check_client()
    except Refusal as error:
        sources = {mailbox.inbox.source for mailbox in _linked(mailboxes)}
        if "gmail" in sources:
            return Finding("fail", "There is no OAuth client, so no Gmail can sync.", str(error))
        if sources:
            return Finding("pass", "There is no OAuth client, and IMAP needs none.")
        return Finding(
            "warn", "There is no OAuth client, so only IMAP and imports work.", str(error)
        )
    except RetryLater as error:
        return Finding("fail", "The OAuth client does not work.", f"{error} {_SETUP}")
    return Finding("pass", "Google accepts the OAuth client.")


def grants(mailboxes: Mailboxes) -> Finding:
    linked = sorted(_linked(mailboxes), key=lambda mailbox: mailbox.provider.polled_at or 0)
    if not linked:
        return Finding("pass", "No account is linked.")
    with ThreadPoolExecutor(16, "doctor") as threads:
        ask = partial(_trouble_of_grant, time.monotonic() + ASKING_SECONDS)
        troubles = {m: why for m, why in zip(linked, threads.map(ask, linked), strict=True) if why}
    if not troubles:
        return Finding("pass", f"{_server_of(linked)} answers for {inboxes(len(linked))}.")
    advice = (
        "Each user must connect again, with `mailpane connect --user USER` or the link in their "
        "warnings. If grants end every week, publish the OAuth app."
        if _REVOKED in troubles.values()
        else "Mailpane keeps trying. Put right the cause that is named here."
    )
    count = f"{len(troubles):,} of {inboxes(len(linked))}"
    message = f"{_server_of(troubles)} does not answer for {count}."
    return Finding("fail", message, listing(advice, troubles))


def _server_of(mailboxes: Iterable[Mailbox]) -> str:
    names = {mailbox.provider.name for mailbox in mailboxes}
    return names.pop() if len(names) == 1 else "The mail server"


def _trouble_of_grant(deadline: float, mailbox: Mailbox) -> str | None:
    if mailbox.is_key_lost:
        return "Its grant was encrypted with another SECRET_KEY. Restore that key, or reconnect."
    is_gmail = mailbox.inbox.source == "gmail"
    revoked = _REVOKED if is_gmail else f"{mailbox.refused_access}. Its user must reconnect it."
    try:
        if time.monotonic() > deadline:  # Out of time: its last sync answers for it.
            return revoked if mailbox.inbox.needs_reconnect else mailbox.history.error
        mailbox.provider.check()
    except GrantRevoked:
        return revoked
    except OverBudget:
        return mailbox.history.error
    except (ProviderError, Refusal) as error:
        return str(error)
    return None


def watches(mailboxes: Mailboxes, options: NodeOptions, clock: Clock) -> Finding:
    if not options.pubsub_topic:
        return Finding("pass", "No watch is needed: there is no topic, so mail is polled.")
    wanted = [m for m in _linked(mailboxes) if m.inbox.watch_wanted and not m.inbox.needs_reconnect]
    lapsing = {
        one: one.watch.error or ("Its watch ends soon." if one.is_watched else "It has no watch.")
        for one in wanted
        if (one.inbox.watch_expires_at or 0) < clock() + 2 * DAY
    }
    if not lapsing:
        return Finding("pass", f"Gmail watches {inboxes(len(wanted))}.")
    return Finding(
        "warn",
        f"The watch is missing or about to end for {inboxes(len(lapsing))}.",
        listing("Without one, new mail is polled for. Doctor can renew them.", lapsing),
        [partial(watch.start, mailbox) for mailbox in lapsing],
    )


def pubsub(mailboxes: Mailboxes, counters: Counters, options: NodeOptions, clock: Clock) -> Finding:
    by_http = options.push_audience and options.push_service_account
    if not by_http and (options.push_audience or options.push_service_account):
        advice = "Set both MAILPANE_PUSH_AUDIENCE and MAILPANE_PUSH_SERVICE_ACCOUNT."
        return Finding("fail", "Push over HTTP is half set up, so pushes are refused.", advice)
    if not options.pubsub_topic:
        if by_http or options.pubsub_subscription:
            advice = f"Set MAILPANE_PUBSUB_TOPIC. {_SETUP}"
            return Finding("warn", "There is a subscription, but no topic to watch with.", advice)
        return Finding("pass", "Pub/Sub is not in use, so mail is polled.")
    if not by_http and not options.pubsub_subscription:
        return Finding(
            "fail",
            "Gmail publishes to the topic, but nothing brings its notifications here.",
            "Set MAILPANE_PUBSUB_SUBSCRIPTION, or MAILPANE_PUSH_AUDIENCE and "
            f"MAILPANE_PUSH_SERVICE_ACCOUNT. {_SETUP}",
        )
    silent_for = clock() - (counters.pushed_at or counters.started_at)
    if silent_for > HOUR and any(mailbox.is_watched for mailbox in _linked(mailboxes)):
        return Finding(
            "warn",
            f"No notification has come for {silent_for / HOUR:.1f} hours.",
            "Unless no mail came either, check the subscription's endpoint, audience and service "
            "account, or for a pull the server's credentials. The log shows what was refused.",
        )
    return Finding(
        "pass", f"Pub/Sub is set up. Notifications since the start: {counters.pushes:,}."
    )


def _linked(mailboxes: Mailboxes) -> list[Mailbox]:
    return [m for m in mailboxes.all() if m.provider.capabilities.syncs and not m.is_suspended]
