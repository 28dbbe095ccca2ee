"""What kbpipe raises and warns with."""


class InputError(ValueError):
    """The input can't be used. The message names the cause, and is shown without a traceback."""


class KbpipeWarning(UserWarning):
    """The result stands, with a reservation that its reader should know."""


class NotApplicable(InputError):
    """A bound or a measurement needs something that this kernel or these points lack."""
