from index.errors import Refusal


class NoText(Refusal):
    """The file is of a kind that has text, but this one's cannot be had."""

    status = 422
    code = "validation_error"
