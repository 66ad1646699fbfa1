"""A backend for joblib, and so for scikit-learn. Importing this registers it as "phalanstery"."""
from __future__ import annotations

import multiprocessing
import threading
from collections.abc import Callable
from typing import Any

import joblib  # type: ignore[import]
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase  # type: ignore[import]

from . import _core
from ._executor import Executor
from ._future import Future
from ._session import session
from ._workers import label_of

lock = threading.Lock()
last: Executor | None = None  # its workers, with their imports, serve the next Parallel too


def executor_for(count: int) -> Executor:
    global last
    with lock:
        if not last or last._max_workers != count or last._session is not session():
            last = Executor(count)
            last._settings = last._settings._replace(is_for_joblib=True)
        return last


class Batch:
    """Has the name of the first function in a batch, for listings."""

    def __init__(self, calls: Any) -> None:
        self.calls = calls
        items = getattr(calls, "items", None)
        self.__qualname__ = label_of(items[0][0] if items else calls).decode()

    def __call__(self) -> Any:
        return self.calls()


class Job:
    """What joblib expects of a task."""

    def __init__(self, future: Future[Any]) -> None:
        self.future = future

    def get(self, timeout: float | None = None) -> Any:
        try:
            return self.future.result(timeout)
        except TimeoutError:
            if self.future.done():
                raise
            raise multiprocessing.TimeoutError from None


class Backend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    supports_timeout = True
    supports_retrieve_callback = True
    default_n_jobs = -1

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        n_jobs = 1 if n_jobs is None else n_jobs
        return n_jobs if n_jobs > 0 else max(session().workers + 1 + n_jobs, 1)

    def configure(self, n_jobs: int | None = 1, parallel: Any = None, **_: Any) -> int:
        count = self.effective_n_jobs(n_jobs)
        self.parallel = parallel
        self.executor = executor_for(count)
        self.futures: set[Future[Any]] = set()
        return count

    def submit(self, func: Callable[[], Any],
               callback: Callable[[Job], object] | None = None) -> Job:
        job = Job(self.executor.submit(Batch(func)))
        futures = self.futures

        def ended(future: Any) -> None:
            futures.discard(future)
            if callback:
                callback(job)

        futures.add(job.future)
        job.future.add_done_callback(ended)
        return job

    apply_async = submit  # its name before joblib 1.5

    def retrieve_result_callback(self, job: Job) -> Any:
        return job.get()

    def terminate(self) -> None:
        self.reset_batch_stats()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for flags in _core.CANCEL_UNSTARTED, _core.CANCEL_FORCE:
            self.executor._session.cancel(list(self.futures), flags)

    def __getstate__(self) -> dict[str, Any]:
        """A nested Parallel may send its backend along."""
        return {name: item for name, item in vars(self).items()
                if name not in ("executor", "futures", "parallel")}


def parallel_backend(n_jobs: int = -1) -> Any:
    """In `with phalanstery.parallel_backend():`, joblib runs its tasks on Phalanstery."""
    return joblib.parallel_backend("phalanstery", n_jobs=n_jobs)


joblib.register_parallel_backend("phalanstery", Backend)
