"""Runs outside checkers against a real Mailpane on loopback: python -m infra.checkers.check."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, NoReturn
from unittest.mock import patch

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from api.app import create_app
from infra.checkers import emulator
from mailpane.host import listen, url_of
from mailpane.simulator import Simulator
from tests.api.access.belongings import furnish
from tests.clock import SimulatedClock
from tests.pane import Pane
from workers.safe_http import SafeHttp

HERE = Path(__file__).parent
MODULES = HERE / "node_modules"

STABLE = ["node", str(MODULES / "@modelcontextprotocol/conformance/dist/index.js")]
NEXT = ["node", str(MODULES / "conformance-next/dist/index.js")]
STATELESS = ["--spec-version", "2026-07-28"]
# The other scenarios call tools that only the suite's own fixture server has.
SCENARIOS = [
    (STABLE, "server-initialize", []),
    (STABLE, "ping", []),
    (STABLE, "tools-list", []),
    (STABLE, "resources-list", []),
    (STABLE, "server-sse-multiple-streams", []),
    (STABLE, "dns-rebinding-protection", []),
    (NEXT, "server-session-lifecycle", []),
    (NEXT, "http-header-validation", STATELESS),
    (NEXT, "sep-2164-resource-not-found", STATELESS),
    (NEXT, "caching", STATELESS),
]
# These two remove what the other tools need, so they get a server of their own.
REMOVING = "^/api/v1/services/gmail_(disconnect|discard_draft)$"
KEEPING = "^/api/v1/services/(?!gmail_(disconnect|discard_draft)$)"
REPLACED_CHECKS = "positive_data_acceptance,negative_data_rejection"  # See schemathesis_hooks.py.


class Served(NamedTuple):
    url: str
    key: str
    scratch: str
    ids: dict[str, str]


def conformance() -> bool:
    with serving(signed_in=True) as served:
        server = ["server", "--url", f"{served.url}/mcp"]
        results = [
            run(name, served, *program, *server, "--scenario", name, *options)
            for program, name, options in SCENARIOS
        ]
    return all(results)


def inspector() -> bool:
    with serving() as served:
        program = [str(MODULES / ".bin/mcp-inspector"), "--cli", f"{served.url}/mcp"]
        program += ["--header", f"Authorization: Bearer {served.key}", "--stored-auth-only"]
        listing = ["--method", "tools/list", "--strict"]
        call = ["--method", "tools/call", "--tool-name", "show_inbox", "--tool-args-json", "{}"]
        calls = {
            "strict listing": listing,
            "strict listing with views": [*listing, "--advertise-apps"],
            "stateless call": [*call, "--protocol-era", "modern"],
        }
        results = [run(name, served, *program, *options) for name, options in calls.items()]
    return all(results)


def schemathesis() -> bool:
    results = []
    for name, paths in (("every tool but two", KEEPING), ("those two", REMOVING)):
        with serving() as served:
            results.append(
                run(
                    name,
                    served,
                    *(os.environ["SCHEMATHESIS"], "run", f"{served.url}/openapi.json"),
                    *("-H", f"Authorization: Bearer {served.key}", "--include-path-regex", paths),
                    *("--checks", "all", "--exclude-checks", REPLACED_CHECKS),
                    *("--max-examples", "25", "--generation-deterministic"),
                    *("--request-timeout", "60"),
                )
            )
    return all(results)


CHECKS: dict[str, Callable[[], bool]] = {
    "conformance": conformance,
    "inspector": inspector,
    "emulator": emulator.check,
    "schemathesis": schemathesis,
}


def run(name: str, served: Served, *command: str) -> bool:
    environment = {
        "HOME": served.scratch,
        "NO_PROXY": "127.0.0.1",
        "SCHEMATHESIS_HOOKS": str(HERE / "schemathesis_hooks.py"),
        "REAL_IDS": json.dumps(served.ids),
    }
    done = subprocess.run(
        command,
        cwd=served.scratch,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(f"  {name}: {'FAILED' if done.returncode else 'passed'}", flush=True)
    if done.returncode or os.environ.get("VERBOSE"):
        print(done.stdout)
    return done.returncode == 0


@contextmanager
def serving(signed_in: bool = False) -> Iterator[Served]:
    """`signed_in` adds the key to each request, for a checker that cannot send a header."""
    # Made-up arguments include URLs, and none of them may be looked up or reached.
    no_web = SafeHttp(_no_host, lambda _address: True, connector=_no_host, posts_plain_http=True)
    with (
        patch("workers.node.SafeHttp", lambda: no_web),
        patch("workers.webhooks.subscriptions.any_web", lambda: no_web),
        TemporaryDirectory() as scratch,
        Simulator(SimulatedClock()) as gmail,
        listen("127.0.0.1", [0]) as listener,
        closing(
            Pane(
                gmail,
                Path(scratch, "home"),
                public_url=url_of(listener),
                webhook_allow_private=True,
            )
        ) as pane,
    ):
        ids = furnish(pane, "me")
        del ids["url"]
        app = create_app(pane.node)
        served = _with_key(app, pane.key()) if signed_in else app
        server = uvicorn.Server(
            uvicorn.Config(served, log_config=None, timeout_graceful_shutdown=5)
        )
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = url_of(listener)
        thread.start()
        try:
            yield Served(url, pane.key(), scratch, ids)
        finally:
            server.should_exit = True
            thread.join()


def _no_host(*_target: object) -> NoReturn:
    raise OSError("The checkers reach no other host.")


def _with_key(app: ASGIApp, key: str) -> ASGIApp:
    async def signed_in(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope["headers"] = [*scope["headers"], (b"x-api-key", key.encode())]
        await app(scope, receive, send)

    return signed_in


def main(names: list[str]) -> None:
    if unknown := set(names) - set(CHECKS):
        sys.exit(f"There is no checker {min(unknown)}. Choose from: {', '.join(CHECKS)}.")
    failed = []
    for name in names or CHECKS:
        print(name, flush=True)
        if not CHECKS[name]():
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
