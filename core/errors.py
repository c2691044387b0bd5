"""The errors that Voltleaf raises on purpose."""


class InputError(ValueError):
    """A refusal of bad input. The message names the cause and the fix."""


class MissingOptions(InputError):
    """The file is silent on something that must not be guessed; `options` names what to state."""

    def __init__(self, message: str, options: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.options = options
