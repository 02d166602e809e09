"""What nodes ask of each other, and what the command line asks of the cluster."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from api.auth import Admitted
from api.owner import PREFIX as OWNER_PREFIX
from index.errors import Conflict, Refusal, Unauthorized
from workers.cluster.cluster import Cluster
from workers.cluster.peers import PREFIX
from workers.jobs.pushes import Pushes
from workers.ops.backup import FLAW_HEADER, Backups
from workers.options import NodeOptions


class Backup(BaseModel):
    path: Path
    home_files: list[str]


async def from_a_node(request: Request) -> None:
    """`Forwarding` has checked the signature."""
    if not request.scope.get("from_a_node"):
        raise Unauthorized("This is for the nodes of a cluster only.")


async def _from_the_owner(principal: Admitted) -> None:
    principal.require_owner()


def router(
    cluster: Cluster | None, pushes: Pushes, backups: Backups, options: NodeOptions
) -> APIRouter:
    routes = APIRouter()
    routes.include_router(_operator_router(cluster, backups))
    if cluster:
        routes.include_router(_peer_router(cluster, pushes, backups, options))
    return routes


def _peer_router(
    cluster: Cluster, pushes: Pushes, backups: Backups, options: NodeOptions
) -> APIRouter:
    routes = APIRouter(prefix=PREFIX, include_in_schema=False, dependencies=[Depends(from_a_node)])

    @routes.post("/notify")
    async def notify(address: str) -> None:
        pushes.notify(address, pass_on=False)

    @routes.post("/hand-over")
    def hand_over(user: str, to: str) -> None:
        successor = cluster.refresh_members().get(to)
        if successor is None or not successor.is_live:
            raise Conflict(f"Node {to} is not running.")
        cluster.hand_over(user, successor)

    @routes.put("/inboxes/{inbox_id}")
    def receive_files(inbox_id: str, request: Request) -> None:
        cluster.receive(inbox_id, request.scope["signed_body"])

    @routes.get("/inboxes/{inbox_id}")
    def give_files(inbox_id: str) -> StreamingResponse:
        file = TemporaryFile(dir=options.home)  # noqa: SIM115
        flaw = backups.pack_inbox(inbox_id, file)
        headers = {"Content-Length": str(file.tell()), FLAW_HEADER: quote(flaw)}

        def chunks() -> Iterator[bytes]:
            with file:
                file.seek(0)
                yield from iter(lambda: file.read(1 << 20), b"")

        return StreamingResponse(chunks(), headers=headers)

    return routes


def _operator_router(joined: Cluster | None, backups: Backups) -> APIRouter:
    routes = APIRouter(
        prefix=OWNER_PREFIX, include_in_schema=False, dependencies=[Depends(_from_the_owner)]
    )

    def cluster() -> Cluster:
        if joined is None:
            raise Refusal("This is no cluster: MAILPANE_DATABASE_URL does not name PostgreSQL.")
        return joined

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
        return backups.write(request.path, request.home_files)._asdict()

    return routes
