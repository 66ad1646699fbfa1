"""What the C code keeps with a task, and what it needs to submit one."""
from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core

if TYPE_CHECKING:
    from ._guards import Guard
    from ._session import Session
    from ._workers import Workers

Access = tuple[_core.Handle, int]


class Pool:
    """Stands for one executor, which its tasks must not keep alive."""

    all: weakref.WeakSet[Pool] = weakref.WeakSet()

    def __init__(self) -> None:
        self.targets: dict[int, Target] = {}  # by the id of their function
        self.workers: Workers | None = None
        self.closed = ""  # why it takes no more tasks
        self.is_broken = False
        Pool.all.add(self)

    def close(self, why: str) -> None:
        """The workers exit once the tasks that have been submitted are over."""
        self.closed = self.closed or why
        self.targets.clear()
        self.workers = None

    def check_open(self) -> None:
        if self.is_broken:
            from concurrent.futures.process import BrokenProcessPool
            raise BrokenProcessPool(self.closed)
        if self.closed:
            raise RuntimeError(self.closed)


class Owner(NamedTuple):
    session: Session
    pool: Pool | None  # None if no shutdown waits for the task
    decode: Callable[[bytes], Any] | None = None  # its outcome's result, unless it calls Python
    names: frozenset[str] = frozenset()  # the globals of __main__ that its result may refer to
    kept: tuple[Any, ...] = ()  # what must live until it has run
    label: bytes = b""


class Target(NamedTuple):
    """binding/submit.c knows the order of these."""

    kernel: _core.Handle
    number: int  # of the function's bundle, or 0
    label: bytes
    accesses: tuple[Access, ...]
    owner: Owner
    guards: tuple[Guard, ...] | None = None
    function: Any = None  # which keeps its id from being reused
