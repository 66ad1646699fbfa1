"""The thread that runs callbacks, and wakes wait() and as_completed().

Only futures that are used in those ways come here. The thread exists while there are any.
"""
import contextlib
import threading
from typing import Protocol

from . import _core
from ._errors import Error
from ._owner import Pool

THREAD_NAME = "phalanstery"
LINGER_NS = 100_000_000


class Watched(Protocol):
    def _announce(self) -> None: ...


class Dispatcher:
    def __init__(self, connection: _core.Handle) -> None:
        self.connection = connection
        self.changed = threading.Condition()
        self.watched: dict[Watched, Pool | None] = {}
        self.thread: threading.Thread | None = None
        self.last_outcome: _core.Handle | None = None  # it is final while nothing is watched

    def watch(self, outcome: _core.Handle, future: Watched, pool: Pool | None) -> None:
        with self.changed:
            self.watched[future] = pool
            try:
                _core.notify(outcome, future)
            except BaseException:
                del self.watched[future]
                raise
            self.last_outcome = outcome
            if not self.thread:
                thread = threading.Thread(target=self.run, name=THREAD_NAME, daemon=True)
                thread.start()
                self.thread = thread

    def wait_for(self, pool: Pool | None) -> None:
        """Waits for the callbacks of that executor or of all, and ends the thread if it is idle."""
        with self.changed:
            thread = self.thread
            if not thread or thread is threading.current_thread():
                return
            while any(each and pool in (None, each) for each in self.watched.values()):
                self.changed.wait()
            if self.last_outcome and not self.watched:
                with contextlib.suppress(Error):
                    _core.notify(self.last_outcome, None)
            while self.thread is thread and not self.watched:
                self.changed.wait()
            has_ended = self.thread is not thread
        if has_ended:
            thread.join()

    def run(self) -> None:
        while self.serve():
            pass

    def serve(self) -> bool:
        try:
            due = [future for future in _core.dispatch(self.connection,
                                                       -1 if self.watched else LINGER_NS) if future]
        except Error:  # the daemon has gone, and all outcomes have failed
            with self.changed:
                due = list(self.watched)
        for future in due:
            future._announce()
        with self.changed:
            for future in due:
                self.watched.pop(future, None)
            self.changed.notify_all()
            if not due and not self.watched:
                self.thread = self.last_outcome = None
            return self.thread is not None
