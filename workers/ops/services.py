"""Builds the services that report on a node."""


def ops_services() -> list[object]:
    """The node passes each parameter by its type, and offers each result to tools and pages."""
    return []
