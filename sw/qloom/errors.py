"""The one error that users are meant to see."""


class QloomError(ValueError):
    """Bad input, or a missing tool. The message is one line that names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.split()))
