"""The errors, which are the same whatever the driver."""


class SendproofError(Exception):
    """The base of them all. A driver's other errors, such as a lost connection, pass through unchanged."""


class InvalidArgument(SendproofError, ValueError):
    """An argument is malformed or past a limit."""


class KeyConflict(SendproofError):
    """The key is taken by an intent or an event with other content."""


class CursorExpired(SendproofError):
    """The cursor is from before a restore, or behind retention, so changes may have been missed."""


class Refused(SendproofError):
    """The intent's state, or a limit on endpoints, does not allow that."""


class NotFound(SendproofError):
    """There is no such intent, endpoint or route, or the token may not see it."""


class TransactionOpen(SendproofError):
    """The call would have to wait, and the caller has a transaction open."""


class ApiError(SendproofError):
    """The HTTP API gave an answer that has no error of its own, such as 401, 403 or a redirect."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(SendproofError):
    """The HTTP API gave no usable answer in time. The request may or may not have taken effect."""

    key: str | None = None
    """After `send` or `publish`, the key that was used. Sending again with it is safe."""
