"""What the operator sees."""

from fastapi import APIRouter

from workers.node import Node


def router(node: Node) -> APIRouter:
    return APIRouter()
