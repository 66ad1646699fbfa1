"""Executor: the package's way in."""
from __future__ import annotations

import concurrent.futures
import operator
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from . import _array, _core, _inputs, _results
from ._array import NEXT_VERSION, Array
from ._core import submit_plain
from ._future import Future
from ._kernels import Kernel
from ._owner import Owner, Pool
from ._session import session
from ._workers import Settings, Workers

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

T = TypeVar("T")

SHUT_DOWN = "cannot schedule new futures after shutdown"


def positive(name: str, number: int | None) -> int:
    if number is not None and operator.index(number) <= 0:
        raise ValueError(f"{name} must be greater than 0")
    return min(number or 0, 2**31)


class Executor(concurrent.futures.Executor):
    """Runs tasks in worker processes, on the cores that the daemon lends.

    It takes the arguments of ProcessPoolExecutor. By default there is a worker for each core. Each
    is a new interpreter, so `mp_context` has no effect. They start with the first task.
    """

    __module__ = "phalanstery"

    def __init__(self, max_workers: int | None = None, mp_context: object = None,
                 initializer: Callable[..., object] | None = None, initargs: Iterable[Any] = (), *,
                 max_tasks_per_child: int | None = None) -> None:
        count = positive("max_workers", max_workers)
        tasks_each = positive("max_tasks_per_child", max_tasks_per_child)
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")
        self._settings = Settings(count, tasks_each, initializer, tuple(initargs))
        self._session = session()
        self._max_workers = count or self._session.workers  # other libraries read it
        self._pool = Pool()
        self._targets = self._pool.targets
        self._kernels: dict[str, Kernel] = {}
        self._starting = threading.RLock()
        weakref.finalize(self, self._pool.close, SHUT_DOWN).atexit = False

    def __reduce__(self) -> NoReturn:
        raise TypeError("an executor cannot go to a worker, but a task can make its own")

    @property
    def socket(self) -> str:
        """The daemon's, which another process finds in PHALANSTERY_SOCKET."""
        return self._session.socket

    # Tasks

    @overload
    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]: ...

    @overload
    def submit(self, fn: str, /, *args: Any, **kwargs: Any) -> Future[bytes | None]: ...

    def submit(self, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Calls `fn` in a worker, once the arrays and futures among the arguments are ready.

        A string names a compiled kernel, as "plugin.kernel". Its fields are keywords.
        """
        return (submit_plain(self._targets.get(id(fn)), args, kwargs)
                or self._submit(fn, args, kwargs))

    def _workers(self) -> Workers:
        self._pool.check_open()
        with self._starting:
            workers = self._pool.workers or Workers(self._session, self._pool, self._settings)
            self._pool.check_open()
            self._pool.workers = workers
        return workers

    def _submit(self, fn: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Future[Any]:
        if isinstance(fn, str):
            self._pool.check_open()
            if fn not in self._kernels:
                self._kernels[fn] = Kernel(self._session, fn)
            return self._kernels[fn].submit(self._pool, args, kwargs)
        return self._workers().submit_call(fn, args, kwargs)

    def map(self, fn: Callable[..., T] | str, *iterables: Iterable[Any],
            timeout: float | None = None, chunksize: int = 1,
            progress: bool | str = False) -> Iterator[T]:
        """Submits a task for each item, or for each `chunksize` of them, and yields the results.

        `progress` shows a bar, which needs tqdm. A string is the bar's title.
        """
        if chunksize < 1:
            raise ValueError("chunksize must be >= 1.")
        if progress:
            from tqdm.auto import tqdm  # type: ignore[import]
        deadline = None if timeout is None else time.monotonic() + timeout
        calls = zip(*iterables)
        sizes: list[int] = []
        is_chunked = chunksize > 1 and not isinstance(fn, str)
        if isinstance(fn, str):
            futures = [self._submit(fn, args, {}) for args in calls]
        elif is_chunked:
            futures = self._workers().submit_chunks(fn, calls, chunksize, sizes)
        else:
            futures = self._workers().submit_each(fn, calls)
        if progress:
            sizes = sizes or [1] * len(futures)
            bar = tqdm(desc=None if progress is True else progress, total=sum(sizes))
            _results.show_progress(bar, futures, sizes)
        results = _results.in_order(self._session, futures, deadline)
        return _results.from_chunks(results) if is_chunked else results

    def load(self, path: str | os.PathLike[str], *, trusted: bool = False) -> None:
        """Loads a plugin of compiled kernels, for submit() to call by name."""
        with self._session.loading:
            _core.plugin_load(self._session.connection, os.fsencode(path), trusted * _core.TRUSTED)
        self._kernels.clear()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes no more tasks. Arrays and futures stay usable."""
        if self._session.pid != os.getpid():
            return
        self._pool.close(SHUT_DOWN)
        self._kernels.clear()
        if cancel_futures and isinstance(sys.exc_info()[1], KeyboardInterrupt):
            self._session.interrupt()
        elif cancel_futures:
            self._session.cancel(self._session.unfinished(self._pool), _core.CANCEL_UNSTARTED)
        if wait:
            self._session.drain(self._pool)

    def __enter__(self) -> Executor:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._session.interrupt()
        self.shutdown()

    # Arrays

    def array(self, data: ArrayLike, dtype: DTypeLike = None, *, name: str | None = None) -> Array:
        """Returns a shared copy. With a name, which must be free, it outlasts the program."""
        return _array.from_data(self._session, data, dtype, name)

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike = float, *,
              name: str | None = None) -> Array:
        """The same with zeros. A first length of -1 is for a kernel to decide, and starts as 0."""
        return _array.zeros(self._session, shape, dtype, name)

    def open(self, name: str, dtype: DTypeLike = None) -> Array:
        """Returns the array that has the name. `dtype` is for a value that has none of NumPy's."""
        return _array.from_name(self._session, name, dtype)

    def unlink(self, name: str) -> None:
        """Frees the name. Those who have opened the array keep it."""
        _core.value_unlink(self._session.connection, name)

    def publish(self, array: Array, name: str) -> Future[int]:
        """Gives the name to the array, once its writers have succeeded.

        The result is the name's new version, or 0 if a later publish has come first.
        """
        if not isinstance(array, Array) or array._whole:
            raise TypeError("only a whole shared array can be published")
        future = array._version = self._track(_core.publish(array._value, name), self._pool)
        return future

    def watch(self, name: str, seen: int | None = None) -> Future[int]:
        """The result is the name's version once that is above `seen`, or else its next."""
        version = NEXT_VERSION if seen is None else seen
        return self._track(_core.watch(self._session.connection, name, version), None)

    def _track(self, outcome: _core.Handle, pool: Pool | None) -> Future[int]:
        future: Future[int] = _core.track(outcome, Owner(self._session, pool, _inputs.number))
        return future
