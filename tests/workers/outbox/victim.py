"""A started node in a process of its own, which does as it is told and can kill itself."""

import json
import os
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager

# The node imports these on first use. Here they load once, before the forks.
import dramatiq.brokers.redis  # noqa: F401
import googleapiclient.discovery  # noqa: F401

import api.tools  # noqa: F401
from api.access import Principal
from api.runner import Runner
from api.tool import TOOLS
from index.errors import Refusal
from index.labels import unpack
from index.state.outbox import OPEN
from index.store.bodies import Bodies
from index.store.tables import Tables
from ingest.gmail.channel import Channel
from ingest.imap import smtp
from ingest.imap.wire import Wire
from workers import node as nodes
from workers.jobs import scheduler
from workers.jobs.pushes import Pushes
from workers.outbox.unknown_sends import UnknownSends

WATCHED = ("api.runner", "workers.outbox.drain", "workers.jobs.feed")


class SharedClock:
    def __init__(self, context):
        self._now = context.RawValue("d", 1_790_000_000.0)

    def __call__(self):
        return self._now.value

    def advance(self, seconds):
        self._now.value += seconds


class Fuse:
    """Ends the process at the first step of a request, the outbox or the feed that is not spared.

    A step is a name and its count so far, since threads do not keep one order.
    """

    def __init__(self, pipe):
        self.spared, self.counts = None, Counter()
        self.lock = threading.Lock()
        self._pipe = pipe

    def step(self, name):
        frame = sys._getframe()
        while frame and frame.f_globals["__name__"] not in WATCHED:
            frame = frame.f_back
        if frame:
            with self.lock:
                self.counts[name] += 1
                if self.spared is not None and (name, self.counts[name]) not in self.spared:
                    self._pipe.send(("died", (name, self.counts[name])))
                    os.kill(os.getpid(), signal.SIGKILL)

    def around(self, owner, attribute, name):
        original = getattr(owner, attribute)

        def watched(*arguments, **options):
            self.step(f"before {name(*arguments)}")
            result = original(*arguments, **options)
            self.step(f"after {name(*arguments)}")
            return result

        setattr(owner, attribute, watched)


def _wire(fuse, node):
    fuse.around(node.stores.engine.dialect, "do_commit", lambda *_: "state commit")
    fuse.around(Channel, "call", lambda _, name, *__: name)
    fuse.around(Channel, "get_each", lambda _, name, *__: name)
    fuse.around(smtp, "submit", lambda *_: "submit")
    run = Wire.run

    def watched_run(wire, name, *arguments):
        if name not in ("STORE", "COPY", "MOVE", "EXPUNGE", "APPEND"):
            return run(wire, name, *arguments)
        answer = run(wire, name, *arguments)
        fuse.step(f"after {name}")
        return answer

    Wire.run = watched_run
    write, transaction = Bodies.write, Tables.transaction

    # Nobody is answered on these two commits, so just before one is as just after the last step.
    def watched_write(*arguments, **options):
        result = write(*arguments, **options)
        fuse.step("after bodies commit")
        return result

    @contextmanager
    def watched_transaction(tables):
        with transaction(tables) as db:
            yield db
        fuse.step("after index commit")

    Bodies.write, Tables.transaction = watched_write, watched_transaction


def serve(options, clock, pipe):
    scheduler.TICK_SECONDS = 0.01
    node, fuse = nodes.Node(options, clock), Fuse(pipe)
    _wire(fuse, node)
    node.start()
    runner, [mailbox] = Runner(TOOLS, node.services), node.mailboxes.of("me")

    def call(tool, key, arguments):
        try:
            reply = runner.run(Principal("me", "test", ["*"]), TOOLS[tool], arguments, key)
        except Refusal as refusal:
            return {"refused": str(refusal)}
        return json.loads(reply.json)

    def open_states():
        with mailbox.working_on("drain"):
            return [action.state.value for action in node.stores.outbox.in_state(mailbox.id, OPEN)]

    def labels():
        with mailbox.index.reader.open() as files:
            rows = files.tables.query("SELECT id, labels FROM messages")
        return {id: set(unpack(packed)) for id, packed in rows}

    def arm(spared):
        # Work that is left from the start would shift the count from one life to the next.
        while spared is not None and (mailbox.is_due("drain") or node.scheduler.queued_jobs):
            time.sleep(0.002)
        fuse.spared, fuse.counts = spared, Counter()

    orders = {
        "call": call,
        "open_states": open_states,
        "labels": labels,
        "notify": lambda: node.services[Pushes].notify(mailbox.inbox.address),
        "arm": arm,
        "decide": lambda was_sent: [
            node.services[UnknownSends].decide("me", send.id, was_sent=was_sent)
            for send in node.services[UnknownSends].of("me")
        ],
        "id_of": lambda subject: next(
            (id for id, card in mailbox.index.cards(labels()).items() if card.subject == subject),
            None,
        ),
    }
    while True:
        order, arguments = pipe.recv()
        answer = orders[order](*arguments)
        with fuse.lock:
            pipe.send(("answer", answer))
