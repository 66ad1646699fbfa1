"""The package's own exceptions."""


class Error(OSError):
    """A failure in the daemon or in a compiled kernel.

    `origin` is the id of the job where it began, for `phalanstery why`, and `kernel` is that job's
    kernel. They are 0 and "" if a call was refused.
    """

    __module__ = "phalanstery"
    origin = 0
    kernel = ""


class RemoteTraceback(Exception):
    """The `__cause__` of an exception from a task. Its text is the traceback in the worker."""

    __module__ = "phalanstery"
