"""The views, inside an agent and in a browser."""

from fastapi import APIRouter

from workers.node import Node


def router(node: Node) -> APIRouter:
    return APIRouter()
