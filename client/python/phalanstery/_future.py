"""Future: the outcome of a task, as concurrent.futures knows it.

The daemon decides a task's state, and result(), done() and the like just ask for that. wait() and
as_completed() instead use three private attributes of the base class, and expect the state to
change only under a lock. A future gets those, as a Watch, when they are first used.
"""
from __future__ import annotations

import concurrent.futures
import errno
import logging
import threading
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from . import _core, _messages, _session
from ._dispatcher import THREAD_NAME
from ._errors import Error
from ._failures import KERNEL

T = TypeVar("T")

PENDING, FINISHED, CANCELLED = "PENDING", "FINISHED", "CANCELLED_AND_NOTIFIED"


class Event(threading.Event):
    def wait(self, timeout: float | None = None) -> bool:
        try:
            return super().wait(timeout)
        except KeyboardInterrupt:
            if _session.current:
                _session.current.interrupt()
            raise


class Waiters(list[Any]):
    """Makes Ctrl-C in wait() and as_completed() cancel the work, as it does in result()."""

    def append(self, waiter: Any) -> None:
        if type(getattr(waiter, "event", None)) is threading.Event:
            waiter.event.__class__ = Event
        list.append(self, waiter)


class Watch:
    __slots__ = "lock", "state", "waiters", "callbacks"

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.state = PENDING
        self.waiters = Waiters()
        self.callbacks: list[Callable[[Any], object]] | None = []  # None once they have run


class Future(_core.Task, concurrent.futures.Future[T]):
    """The result of a task. As an argument of another, it is a dependency and gives its result."""

    __module__ = "phalanstery"
    _watch: Watch | None = None
    _stored: bytearray | None = None  # by a task that has raised; empty if it stored nothing
    _is_kept = False
    _exception: BaseException | None = None

    def result(self, timeout: float | None = None) -> T:
        try:
            if self._collect(timeout):
                return self._result  # type: ignore[no-any-return]
            error = self._load()
        except KeyboardInterrupt:
            self._interrupt()
            raise
        if error is None:
            return self._result  # type: ignore[no-any-return]
        try:
            raise error
        finally:
            del self, error  # the traceback has this frame, and would form a cycle

    def exception(self, timeout: float | None = None) -> BaseException | None:
        try:
            return None if self._collect(timeout) else self._load()
        except KeyboardInterrupt:
            self._interrupt()
            raise

    def done(self) -> bool:
        return self._poll() != _core.PENDING

    def cancelled(self) -> bool:
        return self._poll() == _core.CANCELED

    def running(self) -> bool:
        outcome = self._outcome
        try:
            return bool(outcome and not self.done() and _core.has_started(outcome)
                        and not self.done())
        except Error:
            return False

    def cancel(self) -> bool:
        owner = self._owner
        if owner:
            owner.session.cancel([self], _core.CANCEL_UNSTARTED)
        if self.cancelled() and self._watch:
            self._announce()
        return self.cancelled()

    def add_done_callback(self, fn: Callable[[concurrent.futures.Future[T]], object]) -> None:
        with self._condition:
            watch = self._watched()
            if watch.state == PENDING or watch.callbacks:
                watch.callbacks.append(fn)  # type: ignore[union-attr]
                return
        self._call(fn)

    def _refuse(self, *_: object) -> NoReturn:
        raise concurrent.futures.InvalidStateError("only its task decides this future's state")

    set_result = set_exception = set_running_or_notify_cancel = _refuse  # type: ignore[assignment]

    def job(self) -> str | None:
        """Returns the id that `phalanstery why` takes, or None once the task is over."""
        outcome = self._outcome
        return f"{_core.id_of(outcome):016x}" if outcome and not self.done() else None

    def __repr__(self) -> str:
        state = ("pending", "finished", "failed", "cancelled")[self._poll()]
        return f"<phalanstery.Future at {id(self):#x} state={state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a future can go to a worker only among the arguments of a task")

    # Results

    def _interrupt(self) -> None:
        owner = self._owner
        if owner:
            owner.session.interrupt()

    def _load(self) -> BaseException | None:
        """Sets the result, or returns the exception."""
        state = self._poll()
        if state == _core.PENDING:
            raise TimeoutError
        if state == _core.CANCELED:
            raise concurrent.futures.CancelledError
        outcome, value, owner = self._outcome, self._value, self._owner
        if not outcome or not owner or self._exception is not None:
            return self._exception
        if state == _core.ERROR:
            self._keep_failure()
            error = owner.session.failures.exception(outcome, self._stored, owner.label)
        elif owner.decode:
            self._settle(owner.decode(_core.result_of(outcome)))
            return None
        else:
            try:
                buffer = self._take_buffer() or value and _core.acquire(value, _core.READ)[0]
                if buffer:
                    self._settle(_messages.unpack(_core.buffer_read(buffer)))
                return None
            except KeyboardInterrupt:
                raise
            except BaseException as cause:
                cause.add_note("while the task's result was being loaded")
                error = cause
        return vars(self).setdefault("_exception", error)  # type: ignore[no-any-return]

    def _keep_failure(self) -> None:
        """Records the exception of a task that has failed, for those that depend on it."""
        outcome, value, owner = self._outcome, self._value, self._owner
        if self._is_kept or not outcome or not owner:
            return
        try:
            code, message, origin, kernel = _core.error_of(outcome)
            if not origin or origin == _core.id_of(outcome):
                stored = bytearray()
                if value and kernel == KERNEL and code == errno.EIO:
                    stored = _core.buffer_read(_core.acquire(value, _core.READ | _core.RECOVER)[0])
                    owner.session.failures.keep(origin, stored)
                self._stored = stored
                if owner.pool and message.startswith(_messages.INITIALIZER_FAILED):
                    owner.pool.is_broken = True
                    owner.pool.close(message)
        except Error:  # the daemon has gone
            self._stored = bytearray()
        self._is_kept = True
        self._finish()

    # For wait(), as_completed() and callbacks

    def _watched(self) -> Watch:
        if self._watch:
            return self._watch
        made = Watch()
        outcome, owner = self._outcome, self._owner
        watch: Watch = vars(self).setdefault("_watch", made)
        if watch is made and outcome and owner and not self.done():
            try:
                owner.session.dispatcher.watch(outcome, self, owner.pool)
            except Error:  # the daemon has gone, and the task has failed
                pass
        return watch

    @property
    def _condition(self) -> Any:
        watch = self._watched()
        if watch.state == PENDING and self._poll():
            self._wake(watch)
        return watch.lock

    @property
    def _state(self) -> str:
        return self._watched().state

    @property
    def _waiters(self) -> list[Any]:
        return self._watched().waiters

    def _wake(self, watch: Watch) -> None:
        state = self._poll()
        with watch.lock:
            if watch.state != PENDING:
                return
            watch.state = CANCELLED if state == _core.CANCELED else FINISHED
            for waiter in watch.waiters:
                if state == _core.DONE:
                    waiter.add_result(self)
                elif state == _core.ERROR:
                    waiter.add_exception(self)
                else:
                    waiter.add_cancelled(self)

    def _announce(self) -> None:
        watch = self._watched()
        self._wake(watch)
        with watch.lock:
            callbacks, watch.callbacks = watch.callbacks, None
        for callback in callbacks or ():
            self._call(callback)

    def _call(self, callback: Callable[[Any], object]) -> None:
        try:
            callback(self)
        except BaseException as error:
            if not isinstance(error, Exception) and threading.current_thread().name != THREAD_NAME:
                raise
            logging.getLogger("concurrent.futures").exception("exception calling callback for %r",
                                                              self)


_core.set_future_type(Future)
