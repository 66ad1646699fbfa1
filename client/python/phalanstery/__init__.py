"""Runs Python functions on all cores, with NumPy arrays that they share.

    with phalanstery.Executor() as pool:
        x = pool.array(numpy.ones((8000, 8000)))
        print(pool.submit(numpy.sum, x).result())

Executor is a concurrent.futures.Executor. Tasks that share arrays give the result of calling them
one by one, in the order of their submission.
"""
import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._access import Overwrite, Write, overwrite, write
    from ._array import Array
    from ._crash import WorkerCrashed
    from ._errors import Error, RemoteTraceback
    from ._executor import Executor
    from ._future import Future
    from .joblib import parallel_backend

__all__ = ["Array", "Error", "Executor", "Future", "Overwrite", "RemoteTraceback", "WorkerCrashed",
           "Write", "overwrite", "parallel_backend", "write"]

# A worker imports this package too, and starts sooner without what only a client needs.
_HOMES = {"Array": "_array", "Error": "_errors", "Executor": "_executor", "Future": "_future",
          "Overwrite": "_access", "RemoteTraceback": "_errors", "WorkerCrashed": "_crash",
          "Write": "_access", "overwrite": "_access", "parallel_backend": "joblib",
          "write": "_access"}

if not TYPE_CHECKING:
    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"),
                                          name)
        return found

    def __dir__() -> list[str]:
        return __all__
