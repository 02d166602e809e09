"""Logging, to stderr."""

import json
import logging
import re
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

# No word of a route is this long, and every token is longer.
_TOKEN = re.compile(r"(?<!^/api/v1/services)/[^/]{33,}")
_ACCESS = "uvicorn.access"

_request: ContextVar[Mapping[str, Any]] = ContextVar("request")

App = Callable[[Any, Any, Any], Awaitable[None]]


class WithoutSecrets(logging.Filter):
    """Takes query strings (OAuth codes) and download tokens out of uvicorn's access lines."""

    def filter(self, record: logging.LogRecord) -> bool:
        if isinstance(record.args, tuple):
            client, method, target, *rest = record.args
            path = _TOKEN.sub("/...", str(target).partition("?")[0])
            record.args = (client, method, path, *rest)
        return True


class JsonLines(logging.Formatter):
    def __init__(self, node_id: str) -> None:
        super().__init__()
        self._node_id = node_id

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "node": self._node_id,
            "message": super().format(record),
        }
        if request_id := _request.get({}).get("request_id"):
            line["request_id"] = request_id
        if record.name == _ACCESS and isinstance(record.args, tuple):
            client, method, path, _version, status = record.args
            line |= {"client": client, "method": method, "path": path, "status": status}
        return json.dumps(line)


def with_request_ids(app: App) -> App:
    """Lets each line that is logged during a request find the id that the app gives it."""

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        _request.set(scope)
        await app(scope, receive, send)

    return serve


def start_logging(level: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    # Other libraries stay at warnings: below that, some log whole requests.
    for package in ("mailpane", "api", "workers", "ingest", "index"):
        logging.getLogger(package).setLevel(level.upper())
    access = logging.getLogger(_ACCESS)
    access.setLevel(level.upper())
    access.filters = [WithoutSecrets()]


def log_as_json(node_id: str) -> None:
    logging.captureWarnings(True)
    for handler in logging.getLogger().handlers:
        handler.setFormatter(JsonLines(node_id))
