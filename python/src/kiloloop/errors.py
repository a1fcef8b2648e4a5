"""What the package raises."""


class Error(Exception):
    """A refusal, in the engine's own words. `code` is "invalid", "not-ready", "unsafe", "cancelled" or "failed"."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


class Timeout(Error, TimeoutError):
    """No frame came in time."""


class EngineWarning(UserWarning):
    """The engine did as it was asked, but has a doubt."""
