"""What kbpipe raises and warns with."""


class InputError(ValueError):
    """The input can't be used. The message names the cause, and is shown without a traceback.

    It is a `ValueError`.

    The message starts with the key or file at fault where there is one.

    Examples
    --------
    >>> import kbpipe
    >>> try:
    ...     kbpipe.make_kernel("brownain")
    ... except kbpipe.InputError as error:
    ...     print(error)
    unknown kernel 'brownain'; did you mean 'brownian'?
    """


class KbpipeWarning(UserWarning):
    """The result stands, with a reservation that its reader should know.

    The message states the reservation.

    Examples
    --------
    >>> import warnings, kbpipe
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always", kbpipe.KbpipeWarning)
    ...     kernel = kbpipe.make_kernel("abstract", values=[1, 1], diagonal_bound=1)
    >>> print(caught[0].message)
    the trace, 2, exceeds K = 1, which no real kernel's does
    """


class NotApplicable(InputError):
    """A bound or a measurement needs something that this kernel or these points lack.

    It is an `InputError`. Raise it in a bound of your own, and the workflow skips that bound and
    records the message as the reason.

    Examples
    --------
    >>> import kbpipe
    >>> try:
    ...     kbpipe.error_bounds(kbpipe.make_kernel("brownian"), "indicator", n=100)
    ... except kbpipe.NotApplicable as reason:
    ...     print(reason)
    holds for indicator kernels only
    """
