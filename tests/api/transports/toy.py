"""Small tools that show what a transport did, and a server for them."""

import socket
import threading
import time
from contextlib import contextmanager
from typing import ClassVar, Literal

import uvicorn
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from api.tool import TOOLS, Access, Caller, tool
from index import errors

MAIL_WORDS = "words from a message"


class Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Item(Camel):
    message_id: str
    starred: bool = False


class Echo(Camel):
    title: str = "untitled"
    label_ids: list[str] | None = None
    items: list[Item] = Field(default_factory=list)
    sort: Literal["date", "score"] = "date"
    limit: int = Field(25, ge=1, le=50)


class Echoed(Camel):
    user_id: str
    client: str
    request: Echo


class Change(BaseModel):
    omitted_differs_from_null: ClassVar[bool] = True
    subject: str | None = None
    body: str = ""
    wait: bool = False


class Count(BaseModel):
    changes: int


class Fail(BaseModel):
    error: str


class Paging(Camel):
    offset: int = 0
    width: int = 10


class Page(Camel):
    rows: list[str]
    next_offset: int | None
    warnings: list[str]


class Download(BaseModel):
    size: int
    raw: bool = False


class File(BaseModel):
    data: str


class Ledger:
    def __init__(self):
        self.changes, self.go_on = [], threading.Event()


def cut_file(request, result, budget):
    return result if request.raw else File(data=result.data[: budget - 100] + " (see the link)")


@tool()
def toy_echo(caller: Caller, request: Echo) -> Echoed:
    """Says what it was given."""
    return Echoed(user_id=caller.user_id, client=caller.client, request=request)


@tool(Access.WRITE, toolset="drafts", destructive=True)
def toy_change(caller: Caller, request: Change, ledger: Ledger) -> Count:
    """Counts its calls."""
    ledger.changes.append(request)
    if request.wait:
        ledger.go_on.wait(30)
    return Count(changes=len(ledger.changes))


@tool(Access.LINK)
def toy_fail(caller: Caller, request: Fail) -> Count:
    """Raises the named error."""
    raise getattr(errors, request.error, RuntimeError)(MAIL_WORDS)


@tool(text=lambda page: "\n".join(page.rows))
def toy_page(caller: Caller, request: Paging) -> Page:
    """Gives the rest of 50 rows."""
    rows = [str(n).ljust(request.width, "x") for n in range(request.offset, 50)]
    return Page(rows=rows, next_offset=None, warnings=[])


@tool(fit=cut_file, images=lambda file: [("image/png", b"\x89PNG")])
def toy_file(caller: Caller, request: Download) -> File:
    """Gives a file of some size."""
    return File(data="a" * request.size)


@tool(app_only=True)
def toy_view(caller: Caller, request: Download) -> File:
    """Serves a view."""
    return File(data="a" * request.size)


TOYS = {name: TOOLS.pop(name) for name in list(TOOLS) if name.startswith("toy_")}


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.005)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
