"""Whether the things that a node depends on answer."""

import shutil

from cachetools.func import ttl_cache
from sqlalchemy import Engine, select
from sqlalchemy.exc import SQLAlchemyError

from index.state.database import DatabaseDown
from index.state.users import users
from workers.jobs.scheduler import Scheduler
from workers.options import NodeOptions

FULL_BYTES = 100_000_000
REDIS_SECONDS = 1


class Health:
    """Says which of a node's components work."""

    def __init__(self, engine: Engine, scheduler: Scheduler, options: NodeOptions) -> None:
        self._engine = engine
        self._scheduler = scheduler
        self._options = options

    def components(self) -> dict[str, bool]:
        """Redis is left out where it is not in use."""
        url = self._options.redis_url
        return {
            "database": database_answers(self._engine),
            **({"redis": _redis_answered_lately(url)} if url else {}),
            "disk": shutil.disk_usage(self._options.home).free >= FULL_BYTES,
            "workers": self._scheduler.is_started,
        }


def database_answers(engine: Engine) -> bool:
    try:
        with engine.connect() as connection:
            connection.execute(select(users.c.id).limit(1))
    except (SQLAlchemyError, DatabaseDown):
        return False
    return True


def redis_answers(url: str) -> bool:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    waits = {"socket_timeout": REDIS_SECONDS, "socket_connect_timeout": REDIS_SECONDS}
    try:
        with redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **waits) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False


# Anyone may ask for /health/detail, and must not open a connection with each request.
_redis_answered_lately = ttl_cache(ttl=2)(redis_answers)
