"""Builds the services that read mail."""

from workers.mail.lookup import Originals


def mail_services() -> list[object]:
    """The node passes each parameter by its type, and offers each result to tools and pages."""
    return [Originals()]
