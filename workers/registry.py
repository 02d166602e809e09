"""Services found by their class, so that a tool or a page names what it needs in its signature."""

from collections.abc import Callable
from types import UnionType
from typing import TypeVar, cast, get_args, get_type_hints

from index.clock import Clock

T = TypeVar("T")


class Registry:
    """One object of each class. Only the node, the app factory and the tool runner hold it."""

    def __init__(self, clock: Clock) -> None:
        self._by_type: dict[object, object] = {Clock: clock}

    def __getitem__(self, kind: type[T]) -> T:
        """For `X | None`, None if there is no such service."""
        if isinstance(kind, UnionType):
            return cast(T, self._by_type.get(get_args(kind)[0]))
        return cast(T, self._by_type[kind])

    def add(self, *services: object) -> None:
        self._by_type.update({type(service): service for service in services})

    def add_as(self, protocol: object, service: object) -> None:
        self._by_type[protocol] = service

    def call(self, function: Callable[..., T]) -> T:
        """Call a function with the service that each parameter is annotated with."""
        hints = get_type_hints(function)
        del hints["return"]
        return function(**{name: self[kind] for name, kind in hints.items()})
