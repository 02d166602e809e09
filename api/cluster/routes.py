"""What nodes ask of each other, and what the command line asks of the cluster."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from api.auth import Admitted
from api.owner import PREFIX as OWNER_PREFIX
from index.errors import Conflict, Invalid, Refusal, Unauthorized
from workers.cluster.cluster import Cluster
from workers.cluster.peers import PREFIX
from workers.node import Node
from workers.ops import backup


class Backup(BaseModel):
    path: Path
    home_files: list[str]


async def from_a_node(request: Request) -> None:
    """`Forwarding` has checked the signature."""
    if not request.scope.get("from_a_node"):
        raise Unauthorized("This is for the nodes of a cluster only.")


async def _from_the_owner(principal: Admitted) -> None:
    principal.require_owner()


def peer_router(node: Node, cluster: Cluster) -> APIRouter:
    routes = APIRouter(prefix=PREFIX, include_in_schema=False, dependencies=[Depends(from_a_node)])

    @routes.post("/notify")
    async def notify(address: str) -> None:
        node.notify(address, pass_on=False)

    @routes.post("/hand-over")
    def hand_over(user: str, to: str) -> None:
        heir = cluster.refresh_members().get(to)
        if heir is None or not heir.is_live:
            raise Conflict(f"Node {to} is not running.")
        cluster.hand_over(user, heir)

    @routes.put("/inboxes/{inbox_id}")
    def receive_files(inbox_id: str, request: Request) -> None:
        cluster.receive(inbox_id, request.scope["signed_body"])

    @routes.get("/inboxes/{inbox_id}")
    def give_files(inbox_id: str) -> StreamingResponse:
        file = TemporaryFile(dir=node.options.home)  # noqa: SIM115
        flaw = backup.pack_inbox(node, inbox_id, file)
        headers = {"Content-Length": str(file.tell()), backup.FLAW_HEADER: quote(flaw)}

        def chunks() -> Iterator[bytes]:
            with file:
                file.seek(0)
                yield from iter(lambda: file.read(1 << 20), b"")

        return StreamingResponse(chunks(), headers=headers)

    return routes


def operator_router(node: Node) -> APIRouter:
    routes = APIRouter(
        prefix=OWNER_PREFIX, include_in_schema=False, dependencies=[Depends(_from_the_owner)]
    )

    def cluster() -> Cluster:
        if node.cluster is None:
            raise Refusal("This is no cluster: MAILPANE_DATABASE_URL does not name PostgreSQL.")
        return node.cluster

    @routes.get("/nodes")
    def list_nodes() -> Any:
        return msgspec.to_builtins(list(cluster().refresh_members().values()))

    @routes.post("/drain")
    def drain() -> dict[str, int]:
        return {"users": cluster().drain()}

    @routes.post("/stop-waiting")
    def stop_waiting(principal: Admitted) -> dict[str, list[str]]:
        return {"inboxes": cluster().stop_waiting(principal.user_id)}

    @routes.post("/backup")
    def back_up(request: Backup) -> dict[str, Any]:
        """The file appears under its name only when it is whole."""
        path = request.path
        warnings: list[str] = []
        try:
            with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
                draft = Path(scratch, "backup")
                draft.touch(0o600)
                with draft.open("wb") as file:
                    inboxes = backup.back_up(node, file, request.home_files, warnings.append)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(path)  # Windows cannot rename a file that is open.
        except OSError as error:
            raise Invalid(f"The backup cannot be written to {path}: {error.strerror}.") from None
        return {"inboxes": inboxes, "warnings": warnings}

    return routes
