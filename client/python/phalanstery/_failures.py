"""Turns the error of an outcome into the exception that began it.

A task that raises stores its exception, and fails its job. The daemon passes that job's id on to
whatever depends on it, as the error's *origin*. The exceptions are kept here by that id.
"""
from __future__ import annotations

import concurrent.futures
import errno
import threading

from . import _core, _messages
from ._errors import Error, RemoteTraceback

KERNEL = "python.call"
BYTES_KEPT = 64 << 20


class Failures:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.stored: dict[int, bytearray] = {}  # the oldest first
        self.size = 0

    def keep(self, origin: int, message: bytearray) -> None:
        with self.lock:
            if origin in self.stored:
                return
            while self.stored and self.size + len(message) > BYTES_KEPT:
                self.size -= len(self.stored.pop(next(iter(self.stored)))) + 256
            self.stored[origin] = message
            self.size += len(message) + 256

    def search(self, origin: int) -> bytearray:
        """The task may be one that the program has not asked about, or be another process's."""
        if origin not in self.stored:
            for future in _core.unfinished():
                if future._poll() == _core.ERROR:
                    future._keep_failure()
                if origin in self.stored:
                    break
            self.keep(origin, bytearray())
        return self.stored.get(origin, bytearray())

    def exception(self, outcome: _core.Handle, own: bytearray | None = None,
                  label: bytes = b"") -> BaseException:
        """`own` is what the outcome's task has stored, if the error began there."""
        code, message, origin, kernel = _core.error_of(outcome)
        if code == errno.ECANCELED:
            return concurrent.futures.CancelledError(message)
        made: BaseException | None = None
        if kernel == KERNEL and code == errno.EOWNERDEAD:
            from ._crash import WorkerCrashed
            made = WorkerCrashed(message if own is None else
                                 f"the task {label.decode()} has lost its worker: {message}")
        elif kernel == KERNEL and code == errno.EIO:
            made = rebuild(self.search(origin) if own is None else own, message)
        if made is None:
            made = Error(code, message)
        if isinstance(made, Error) and not made.origin:
            made.origin, made.kernel = origin, kernel
        if own is None and origin:
            made.add_note(f"It began in an earlier task, job {origin:016x}.")
        return made


def rebuild(stored: bytearray, summary: str) -> BaseException | None:
    failure = _messages.unpack_failure(stored)
    if not failure:
        return None
    traceback, message = failure
    made: BaseException = Error(errno.EIO, summary)
    try:
        made = _messages.unpack(bytearray(message)) if message else made
    except Exception as cause:
        made.add_note(f"The exception itself cannot be loaded here: {cause!r}")
    if summary.startswith(_messages.INITIALIZER_FAILED):
        from concurrent.futures.process import BrokenProcessPool
        made = BrokenProcessPool(summary)
    BaseException.__setattr__(made, "__cause__", RemoteTraceback(f"\n{traceback.rstrip()}"))
    return made
