"""The process's one connection, which all its executors and arrays share, and its end."""
from __future__ import annotations

import atexit
import errno
import os
import sys
import threading
from collections.abc import Iterable
from typing import Any

from . import _core, _messages
from ._daemon import PrivateDaemon
from ._dispatcher import Dispatcher
from ._errors import Error
from ._failures import Failures
from ._owner import Pool

NO_SERVICE = errno.ENOENT, errno.ECONNREFUSED, errno.EACCES, errno.ENOTDIR
JOINED_MOST = 64 << 10


class Session:
    def __init__(self, connection: _core.Handle) -> None:
        self.connection = connection
        self.socket, self.workers, self.store_capacity = _core.status(connection)
        self.dispatcher = Dispatcher(connection)
        self.failures = Failures()
        self.loading = threading.Lock()  # from the load of a plugin until its kernel is found
        self.pid = os.getpid()

    def create(self, data: Any, size: int = 0, tag: str | None = None,
               name: str | None = None) -> _core.Handle:
        """Returns a new value. Results that nobody can ask for any more make room for it."""
        try:
            return _core.value_create(self.connection, data, size, tag, name)
        except Error as error:
            if error.errno != errno.ENOSPC:
                raise
        for future in _core.unfinished():
            future._poll()
        future = None
        return _core.value_create(self.connection, data, size, tag, name)

    def store(self, parts: _messages.Parts) -> _core.Handle:
        """Returns a new value that has the parts end to end."""
        size = _messages.size_of(parts)
        if len(parts) == 1 or size <= JOINED_MOST:
            return self.create(b"".join(parts))
        value = self.create(None, size)
        _core.buffer_write(_core.acquire(value, _core.WRITE)[0], parts)
        return value

    def unfinished(self, pool: Pool | None) -> list[Any]:
        """The futures of that executor, or of all for None."""
        return [future for future in _core.unfinished()
                if (owner := future._owner) and owner.session is self and owner.pool
                and pool in (None, owner.pool)]

    def cancel(self, futures: Iterable[Any], flags: int) -> None:
        outcomes = [future._outcome for future in futures if not future._poll()]
        if any(outcomes):
            try:
                _core.cancel(self.connection, tuple(filter(None, outcomes)), flags)
            except Error:  # the daemon has gone, and they have failed
                pass

    def interrupt(self) -> None:
        """Ctrl-C is for the whole program, so this ends the tasks of all its executors."""
        futures = self.unfinished(None)
        self.cancel(futures, _core.CANCEL_UNSTARTED)
        self.cancel(futures, _core.CANCEL_FORCE)

    def drain(self, pool: Pool | None) -> None:
        """Waits for the tasks of that executor or of all, and for their callbacks."""
        try:
            # Holding the futures meanwhile would keep the results of those that were dropped.
            for outcome in [each._outcome for each in reversed(self.unfinished(pool))]:
                if outcome:
                    _core.wait(outcome, None)
            for future in self.unfinished(pool):
                if future._wait(None) == _core.ERROR:
                    future._keep_failure()
            self.dispatcher.wait_for(pool)
        except KeyboardInterrupt:
            self.interrupt()
            raise


lock = threading.RLock()
current: Session | None = None
private_daemon: PrivateDaemon | None = None
parents_socket = ""
is_exiting = False


def connect() -> _core.Handle:
    """A daemon that the environment names must be there. Otherwise a private one will do."""
    global private_daemon
    for socket in [(os.fsencode(parents_socket),), ()][not parents_socket:]:
        try:
            return _core.connect(*socket)
        except Error as error:
            if not socket and (error.errno not in NO_SERVICE or os.getenv("PHALANSTERY_SOCKET")):
                raise
    if private_daemon:
        private_daemon.abandon()
        private_daemon = None
    private_daemon = PrivateDaemon()
    return _core.connect(os.fsencode(private_daemon.socket))


def session() -> Session:
    """Connects again if the daemon has gone."""
    global current
    with lock:
        if current:
            try:
                _core.flush(current.connection)
                return current
            except Error:
                pass
        if is_exiting:
            raise RuntimeError("cannot start an executor after interpreter shutdown")
        current = Session(connect())
        return current


def leave_to_parent() -> None:
    """A forked child makes a connection of its own when it needs one, to the same daemon."""
    global lock, current, private_daemon, parents_socket
    lock = threading.RLock()
    if current:
        parents_socket = current.socket
    if private_daemon:
        private_daemon.abandon()
    current = private_daemon = None
    for pool in list(Pool.all):
        pool.close("this executor was made before a fork; make another in the child")
    for future in _core.unfinished():
        future._finish()


@atexit.register
def end() -> None:
    """Tasks that were submitted are finished first, unless Ctrl-C has ended the program."""
    global is_exiting
    is_exiting = True
    try:
        for pool in list(Pool.all):
            pool.close("cannot schedule new futures after interpreter shutdown")
        if current and isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            current.interrupt()
        if current:
            current.drain(None)
    finally:
        if private_daemon:
            private_daemon.stop()


os.register_at_fork(after_in_child=leave_to_parent)
