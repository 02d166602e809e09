"""Services found by their class, so that a tool or a page names what it needs in its signature."""

import inspect
from collections.abc import Callable
from types import NoneType, UnionType
from typing import TypeVar, cast, get_args

from index.clock import Clock

T = TypeVar("T")


class Registry:
    """One object of each class. Only the node, the app factory and the tool runner hold it."""

    def __init__(self, clock: Clock) -> None:
        self._by_type: dict[object, object] = {Clock: clock}

    def __getitem__(self, kind: type[T]) -> T:
        """`Cluster | None` gives None where there is no such service."""
        if isinstance(kind, UnionType):
            [wanted] = set(get_args(kind)) - {NoneType}
            return cast(T, self._by_type.get(wanted))
        return cast(T, self._by_type[kind])

    def add(self, *services: object) -> None:
        self._by_type.update({type(service): service for service in services})

    def add_as(self, protocol: object, service: object) -> None:
        self._by_type[protocol] = service

    def call(self, function: Callable[..., T], **given: object) -> T:
        """Call a function or a class, with a service for each parameter that is not given."""
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        wanted = {one.name: self[one.annotation] for one in parameters if one.name not in given}
        return function(**wanted, **given)

    def build(self, kind: type[T], **given: object) -> T:
        """Make a service from those that it needs, and add it."""
        service = self.call(kind, **given)
        self.add(service)
        return service
