"""Gmail's search syntax, answered from the word index and DuckDB."""

from importlib import import_module
from typing import TYPE_CHECKING

from index.search.query import Query
from index.search.syntax import parse

__all__ = ["Found", "Query", "matching_threads", "parse", "search"]

if TYPE_CHECKING:
    from index.search.matches import Found, matching_threads, search
else:
    # The stores import `words` from this package, and `matches` imports the stores.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("index.search.matches"), name)
