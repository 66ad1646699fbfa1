"""Carries to a worker what a program sets in other modules at its start, as a fork would.

Each setting is a function for the worker to call, its arguments, and perhaps others in case those
cannot be pickled. A worker imports no library for a setting that has its default.
"""
from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import logging
    from collections.abc import Iterator
    from typing import Any

RECURSION_LIMIT = 1000
NUMPY_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
DECIMAL_SETTINGS = "prec", "rounding", "Emin", "Emax", "capitals", "clamp", "traps"


def capture() -> Iterator[tuple[Any, ...]]:
    import logging
    import warnings
    yield set_filters, ([(action, pattern_of(message), category.__module__, category.__qualname__,
                          pattern_of(module), line)
                         for action, message, category, module, line in warnings.filters],)
    if sys.getrecursionlimit() != RECURSION_LIMIT:
        yield sys.setrecursionlimit, (sys.getrecursionlimit(),)
    numpy, decimal = sys.modules.get("numpy"), sys.modules.get("decimal")
    if numpy and numpy.geterr() != NUMPY_ERRORS:
        yield set_numpy_errors, (numpy.geterr(), numpy.geterrcall()), (numpy.geterr(), None)
    if decimal and any(getattr(decimal.getcontext(), name) != getattr(decimal.DefaultContext, name)
                       for name in DECIMAL_SETTINGS):
        yield decimal.setcontext, (decimal.getcontext(),)

    root = logging.getLogger()
    if root.manager.disable:
        yield logging.disable, (root.manager.disable,)
    for logger in root, *list(root.manager.loggerDict.values()):
        if not isinstance(logger, logging.Logger):
            continue
        name = None if logger is root else logger.name
        state = logger.level, logger.propagate, logger.disabled, logger.filters
        if state != (logging.WARNING if logger is root else logging.NOTSET, True, False, []):
            yield set_logger, (name, *state), (name, *state[:-1], [])
        for handler in logger.handlers:
            if type(handler) is not logging.NullHandler:
                plain = logging.StreamHandler, {"level": handler.level, "stream": sys.stderr}
                yield add_handler, (name, type(handler), state_of(handler)), (name, *plain)


def pattern_of(matcher: Any) -> str:
    """The interpreter's own filters have a name in place of a regular expression."""
    return f"{matcher}$" if isinstance(matcher, str) else getattr(matcher, "pattern", "")


def state_of(handler: logging.Handler) -> dict[str, Any]:
    """A worker opens a handler's file again. All then append, or they would overwrite others."""
    import fcntl
    import logging
    import os
    if not isinstance(handler, logging.FileHandler):
        return vars(handler) | {"lock": None}
    if handler.stream and not handler.stream.closed:
        flags = fcntl.fcntl(handler.stream, fcntl.F_GETFL)
        fcntl.fcntl(handler.stream, fcntl.F_SETFL, flags | os.O_APPEND)
    return vars(handler) | {"lock": None, "stream": None, "mode": "a"}


# The worker's side

class Named(type):
    """Such a class stands for the category of warnings that has its name."""

    def __subclasscheck__(cls, other: type) -> bool:
        return any((base.__module__, base.__qualname__) == (cls.__module__, cls.__qualname__)
                   for base in other.__mro__)


def set_filters(filters: list[tuple[Any, str, str, str, str, int]]) -> None:
    import warnings
    warnings.resetwarnings()
    for action, message, home, name, module, line in filters:
        category: Any = (getattr(sys.modules.get(home), name, None)
                         or Named(name, (Warning,), {"__module__": home}))
        warnings.filterwarnings(action, message, category, module, line, append=True)


def set_numpy_errors(errors: dict[str, Any], call: Any) -> None:
    import numpy
    numpy.seterr(**errors)
    numpy.seterrcall(call)


def set_logger(name: str | None, level: int, propagate: bool, disabled: bool,
               filters: list[Any]) -> None:
    import logging
    logger = logging.getLogger(name)
    logger.setLevel(level)
    logger.propagate, logger.disabled, logger.filters = propagate, disabled, filters


def destination_of(handler: logging.Handler) -> tuple[type, Any]:
    return type(handler), getattr(handler, "baseFilename", getattr(handler, "stream", None))


def add_handler(name: str | None, kind: type[logging.Handler], state: dict[str, Any]) -> None:
    """The handler gives way to one like it that an import adds again."""
    import logging
    logger, handler = logging.getLogger(name), kind.__new__(kind)
    logging.Handler.__init__(handler)
    vars(handler).update(state, lock=handler.lock)
    carried.append(handler)
    handler.addFilter(lambda _: destination_of(handler) not in (
        destination_of(other) for other in logger.handlers if other not in carried))
    logger.addHandler(handler)


carried: list[logging.Handler] = []
