"""The one error that relook raises on purpose."""


class RelookError(Exception):
    """An error for the user. `message` names the cause and the way out, and `code` names the kind for programs."""

    def __init__(self, code: str, message: str, exit_code: int = 2) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.exit_code = exit_code

    def __reduce__(self) -> tuple[type["RelookError"], tuple[str, str, int]]:
        return RelookError, (self.code, self.message, self.exit_code)
