"""Logging, to stderr."""

import logging
import re

# No word of a route is this long, and every token is longer.
_TOKEN = re.compile(r"(?<!^/api/v1/services)/[^/]{33,}")


class WithoutSecrets(logging.Filter):
    """Takes query strings (OAuth codes) and download tokens out of uvicorn's access lines."""

    def filter(self, record: logging.LogRecord) -> bool:
        if isinstance(record.args, tuple):
            client, method, target, *rest = record.args
            path = _TOKEN.sub("/...", str(target).partition("?")[0])
            record.args = (client, method, path, *rest)
        return True


def start_logging(level: str) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    # Other libraries stay at warnings: below that, some log whole requests.
    for package in ("mailpane", "api", "workers", "ingest", "index"):
        logging.getLogger(package).setLevel(level.upper())
    access = logging.getLogger("uvicorn.access")
    access.setLevel(level.upper())
    access.filters = [WithoutSecrets()]
