"""Errors in the shape that Gmail gives them."""

from datetime import UTC, datetime

from mailpane.simulator.wire import Response

# HTTP status: Google's name for it, the usual reason and the usual message.
_USUAL = {
    400: ("INVALID_ARGUMENT", "invalidArgument", "Request contains an invalid argument."),
    401: ("UNAUTHENTICATED", "authError", "Invalid Credentials"),
    403: ("PERMISSION_DENIED", "forbidden", "The caller does not have permission"),
    404: ("NOT_FOUND", "notFound", "Requested entity was not found."),
    409: ("ABORTED", "aborted", "Label name exists or conflicts"),
    413: ("INVALID_ARGUMENT", "uploadTooLarge", "Media is too large."),
    429: ("RESOURCE_EXHAUSTED", "rateLimitExceeded", "Too many concurrent requests for user."),
    500: ("INTERNAL", "backendError", "Internal error encountered."),
    503: ("UNAVAILABLE", "backendError", "The service is currently unavailable."),
    504: ("DEADLINE_EXCEEDED", "backendError", "Deadline expired."),
}


class GmailError(Exception):
    def __init__(self, status: int, message: str = "", reason: str = "") -> None:
        name, usual_reason, usual_message = _USUAL.get(status, ("UNKNOWN", "backendError", "Error"))
        if reason == "failedPrecondition":
            name, usual_message = "FAILED_PRECONDITION", "Precondition check failed."
        self.status = status
        self.name = name
        self.reason = reason or usual_reason
        self.message = message or usual_message
        super().__init__(self.message)

    def response(self) -> Response:
        domain = "usageLimits" if self.reason.endswith("LimitExceeded") else "global"
        error = {
            "code": self.status,
            "message": self.message,
            "status": self.name,
            "errors": [{"domain": domain, "reason": self.reason, "message": self.message}],
        }
        response = Response.json({"error": error}, self.status)
        if self.status == 401:
            response.headers["WWW-Authenticate"] = 'Bearer realm="gmail", error="invalid_token"'
        return response


def limited_until(seconds: float) -> GmailError:
    """Gmail names the end of a rate limit only in the text."""
    stamp = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    return GmailError(429, f"User-rate limit exceeded.  Retry after {stamp.replace('+00:00', 'Z')}")
