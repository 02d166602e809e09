"""How a Gmail call fails. The texts hold no mail content, URL or secret, so they may be logged."""


class GmailError(Exception):
    pass


class RetryLater(GmailError):
    """A passing failure. The client never waits or tries again; the caller reschedules."""

    def __init__(
        self,
        message: str = "Gmail is unavailable.",
        *,
        seconds: float | None = None,
        rate_limited: bool = False,
        maybe_done: bool = False,
    ) -> None:
        super().__init__(message)
        self.seconds = seconds
        """How long to wait, if that is known."""
        self.rate_limited = rate_limited
        self.maybe_done = maybe_done
        """The request may have taken effect. False if it never left, or was refused."""


class OverBudget(RetryLater):
    """Our own limiter held the call back. Nothing was sent."""

    seconds: float

    _TEXT = "This inbox's Gmail quota is used up for the moment."

    def __init__(self, seconds: float) -> None:
        super().__init__(self._TEXT, seconds=seconds)


class Paused(OverBudget):
    """Gmail named a time before which it is not to be called."""

    _TEXT = "Gmail is limiting this account."


class DownloadsSpent(OverBudget):
    _TEXT = "This would pass the account's daily budget for downloads from Gmail."


class Unparsable(GmailError):
    """Gmail gave the message, and our parser failed on it."""


class Gone(GmailError):
    """Gmail has no such message or draft, or no history that far back."""


class GrantRevoked(GmailError):
    """The user must connect the account again."""


class Rejected(GmailError):
    """Gmail refused the request, and would refuse it again."""

    def __init__(self, status: int, reason: str, explanation: str = "") -> None:
        super().__init__(f"Gmail refused the request ({status} {reason}). {explanation}".strip())
        self.status = status
        self.reason = reason
