"""Passes the locks, queues, shared values and proxies of multiprocessing to a worker.

Those let themselves be pickled only while a process is being spawned. Spawning stands in for that
process. A worker opens their descriptors again through /proc, so the program must keep them open.
"""
import contextlib
import fcntl
import functools
import os
import stat
import sys
from collections.abc import Iterator
from typing import Any


class Descriptor:
    def __init__(self, fd: int) -> None:
        status = os.fstat(fd)
        if stat.S_ISSOCK(status.st_mode):
            raise TypeError("a connection over a socket cannot be shared with workers; make it "
                            "with Pipe(duplex=False)")
        link = f"/proc/{os.getpid()}/fd/{fd}"
        self.paths = link, os.readlink(link)  # a file that has a name need not stay open
        self.access = fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE
        self.file = status.st_dev, status.st_ino

    def is_at(self, place: str | int) -> bool:
        status = os.stat(place)
        return (status.st_dev, status.st_ino) == self.file

    def detach(self) -> int:
        for path in self.paths:
            with contextlib.suppress(FileNotFoundError):
                if not self.is_at(path):
                    continue
                fd = os.open(path, self.access | os.O_NONBLOCK)  # a pipe would wait for its peer
                os.set_blocking(fd, True)
                if self.is_at(fd):
                    return fd
                os.close(fd)
        raise FileNotFoundError("the program has closed a descriptor that it sent to a worker")


class Spawning:
    DupFd = Descriptor

    @staticmethod
    def duplicate_for_child(fd: int) -> int:
        return fd


@contextlib.contextmanager
def spawning() -> Iterator[None]:
    context = sys.modules["multiprocessing.context"]
    before = context.get_spawning_popen()
    context.set_spawning_popen(Spawning)
    try:
        yield
    finally:
        context.set_spawning_popen(before)


@functools.lru_cache(maxsize=256)
def packages_of(kind: type) -> set[str]:
    return {str(base.__module__).partition(".")[0] for base in kind.__mro__}


def is_multiprocessings(item: Any) -> bool:
    """A shared value or array is an object of ctypes that has a `_wrapper` for its memory."""
    kind: type = type(item)
    packages = packages_of(kind)
    return "multiprocessing" in packages or "_ctypes" in packages and hasattr(item, "_wrapper")


def reduce(item: Any) -> Any:
    """Returns NotImplemented if pickle's usual way will do."""
    from multiprocessing.reduction import ForkingPickler
    semaphore = vars(item).get("_semlock") if hasattr(item, "__dict__") else None
    if semaphore is not None and semaphore.name is None:
        raise TypeError("a lock, queue or value for forked processes cannot be shared with others; "
                        "make it with multiprocessing.get_context('spawn')")
    reducer = ForkingPickler._extra_reducers.get(type(item))  # type: ignore[attr-defined]
    return reducer(item) if reducer else NotImplemented
