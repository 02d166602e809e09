"""Builds the services that change mail and send it."""


def outbox_services() -> list[object]:
    """The node passes each parameter by its type, and offers each result to tools and pages."""
    return []
