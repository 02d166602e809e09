"""Many nodes behind one address, and the operator's routes for them."""

from fastapi import FastAPI

from api.cluster.routes import from_a_node, operator_router, peer_router
from workers.node import Node

__all__ = ["attach", "from_a_node"]


def attach(app: FastAPI, node: Node, owner_token: str | None) -> None:
    app.include_router(operator_router(node))
    if node.cluster:
        from api.cluster.forwarding import Forwarding

        gate = app.state.gate
        node.cluster.residents.on_arrival.append(gate.forget)
        app.include_router(peer_router(node, node.cluster))
        app.add_middleware(Forwarding, node=node, gate=gate, owner_token=owner_token)
