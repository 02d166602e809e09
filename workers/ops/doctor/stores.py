"""Checks of the settings, the state database, Redis, the disk and the outbox."""

import os
import shutil
from functools import partial

from sqlalchemy import Engine

from index.clock import MINUTE, Clock
from index.errors import Refusal
from index.state.outbox_counts import count_actions
from workers.inboxes.mailboxes import Mailboxes
from workers.ops import health
from workers.ops.config import Config
from workers.ops.doctor.finding import Finding, inboxes, listing
from workers.options import NodeOptions

LOW_BYTES = 1_000_000_000
STUCK_AFTER = 10 * MINUTE


def settings(config: Config | None) -> Finding:
    try:
        changed = config.awaiting_restart() if config else []
    except Refusal as error:
        return Finding("fail", "The server would not start again.", str(error))
    if changed:
        return Finding("warn", f"Changed since the start: {', '.join(changed)}.", "Restart.")
    return Finding("pass", "No setting awaits a restart.")


def database(engine: Engine) -> Finding:
    if health.database_answers(engine):
        return Finding("pass", f"The state database ({engine.dialect.name}) answers.")
    advice = "Changes are refused until it does. Check its server, and MAILPANE_DATABASE_URL."
    return Finding("fail", "The state database does not answer.", advice)


def redis(options: NodeOptions) -> Finding:
    if not options.redis_url:
        return Finding("pass", "Redis is not in use, so work is queued in memory.")
    if health.redis_answers(options.redis_url):
        return Finding("pass", "Redis answers.")
    advice = "Work is queued in memory until it does. Check its server, and MAILPANE_REDIS_URL."
    return Finding("fail", "Redis does not answer.", advice)


def disk(options: NodeOptions) -> Finding:
    home = options.home
    free = shutil.disk_usage(home).free
    room = f"{free / 1e9:,.1f} GB are free in {home}."
    grow = "Free some space or grow the volume. With none, mail stops syncing."
    if free < health.FULL_BYTES:
        return Finding("fail", f"Only {room}", grow)
    if os.name == "posix" and home.stat().st_mode & 0o077:
        message = f"Other accounts on this machine can open {home}."
        return Finding("fail", message, "Its mode should be 0700.", [partial(home.chmod, 0o700)])
    return Finding("warn", f"Only {room}", grow) if free < LOW_BYTES else Finding("pass", room)


def outbox(engine: Engine, loaded: Mailboxes, clock: Clock) -> Finding:
    mailboxes, now = loaded.all(), clock()
    counts = count_actions(engine, [mailbox.id for mailbox in mailboxes], now)
    troubles = {}
    for mailbox in mailboxes:
        count = counts[mailbox.id]
        if count.in_doubt:
            troubles[mailbox] = f"Sends in doubt: {count.in_doubt}. The user should look in Sent."
        elif now - (count.oldest_at or now) > STUCK_AFTER and not mailbox.is_suspended:
            why = mailbox.label_changes.error or mailbox.draft_changes.error or ""
            troubles[mailbox] = f"Changes waiting for Gmail: {count.depth}. {why}".strip()
    if not troubles:
        return Finding("pass", "No change is stuck, and no send is in doubt.")
    advice = "Waiting changes are retried. A send in doubt is never repeated."
    message = f"Changes are stuck or in doubt in {inboxes(len(troubles))}."
    return Finding("warn", message, listing(advice, troubles))
