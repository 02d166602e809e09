"""Reading a tool call's body within the node's memory budget."""

from collections import Counter
from pathlib import Path
from tempfile import SpooledTemporaryFile

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Message, Receive

from index.byte_budget import MIB, SMALL, ByteBudget, OutOfRoom
from index.errors import Unavailable

COPIES = 4
"""A body is in memory about this many times while it is parsed, checked and fingerprinted."""
MAX_WAITING_PER_USER = 500 * MIB


class Bodies:
    """Receives a large body into a temporary file, and loads it once the budget has room.

    So a slow client holds no budget, and one that is refused has finished sending and reads why.
    """

    def __init__(self, budget: ByteBudget, folder: Path) -> None:
        self._budget = budget
        self._folder = folder
        self._waiting = Counter[str]()

    async def read(self, request: Request, user_id: str) -> bytes:
        in_memory, declared = SMALL // COPIES, request.headers.get("content-length")
        if declared and int(declared) < in_memory:
            return await request.body()
        size = 0
        try:
            with SpooledTemporaryFile(in_memory, dir=str(self._folder)) as file:
                async for chunk in request.stream():
                    size += len(chunk)
                    self._waiting[user_id] += len(chunk)
                    if size > in_memory and self._waiting[user_id] > MAX_WAITING_PER_USER:
                        raise OutOfRoom
                    file.write(chunk)
                await self._budget.reserve_for_body(user_id, size * COPIES)
                file.seek(0)
                return await run_in_threadpool(file.read)
        except OSError as error:
            raise Unavailable(f"This server cannot store the request: {error.strerror}.") from None
        finally:
            self._waiting -= Counter({user_id: size})


def replaying(body: bytes, receive: Receive) -> Receive:
    """For an application that reads a body which has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
