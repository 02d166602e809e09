"""Expected failures. Their text is shown to the caller, so it says what to do next."""


class Refusal(Exception):
    """A request that cannot be met. `status` and `code` go into the API's error envelope."""

    status = 400
    code = "bad_request"


class Unauthorized(Refusal):
    status = 401
    code = "unauthorized"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "payload_too_large"


class Invalid(Refusal):
    status = 422
    code = "validation_error"


class BadGateway(Refusal):
    status = 502
    code = "bad_gateway"


class Unavailable(Refusal):
    status = 503
    code = "service_unavailable"


class NewerFormat(Unavailable):
    def __init__(self, store: str, found: object, known: object) -> None:
        super().__init__(
            f"{store} was written by a newer Mailpane (format {found}; this one reads up to "
            f"{known}). Upgrade Mailpane; nothing was changed."
        )
