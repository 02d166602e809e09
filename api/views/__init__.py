"""The views, inside an agent and in a browser."""

from api.views.pages import router

__all__ = ["router"]
