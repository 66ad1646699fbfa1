"""An executor's workers, and how a call becomes a job for them.

A task's accesses are, in this order: the value for its result, its function's bundle, its arrays
and its futures' results, what its arguments need, and those that all tasks of the executor have.
"""
from __future__ import annotations

import collections
import functools
import itertools
import marshal
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _core, _messages, _rebuild
from ._access import Marked, marks_among, marks_of, written_arguments
from ._arguments import Arguments
from ._array import check_parts
from ._definitions import Definitions, describe
from ._errors import Error
from ._failures import KERNEL
from ._future import Future
from ._guards import guards_of
from ._owner import Access, Owner, Pool, Target
from ._pickler import name_in_main
from ._session import Session

BOOT = ("import sys; sys.path[:] = sys.argv[2:]; from phalanstery._worker import main; "
        "main({}, {}, {}, sys.argv[1])")
INLINE_MOST = 3 << 10
TARGETS_KEPT = 128
STORE_SHARE = 8  # the arguments of unfinished tasks take at most one such share of the store


class Settings(NamedTuple):
    workers: int
    tasks_each: int
    initializer: Callable[..., object] | None
    initargs: tuple[Any, ...]
    is_for_joblib: bool = False  # as with loky, memmaps are shared and no configuration is carried


def label_of(function: Any) -> bytes:
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", None)
    text = name if isinstance(name, str) else type(function).__qualname__
    label = text.replace(".<locals>", "").replace("\0", "").encode(errors="backslashreplace")
    return label[:_core.NAME_MAX].decode(errors="ignore").encode()


def start(session: Session, settings: Settings) -> _core.Handle:
    """Returns the kernel, which is all that keeps the workers."""
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    boot = BOOT.format(settings.workers, settings.tasks_each, settings.initializer is not None)
    paths = [path for path in sys.path if isinstance(path, str)]
    home = os.path.dirname(os.path.dirname(__file__))
    command = [sys.executable, *flags, "-c", boot, session.socket, *paths, home]
    with session.loading:
        _core.plugin_start(session.connection, tuple(map(os.fsencode, command)))
        kernel = _core.kernel_find(session.connection, KERNEL)
        _core.plugin_unload(session.connection, KERNEL.partition(".")[0])
    return kernel


class Workers:
    def __init__(self, session: Session, pool: Pool, settings: Settings) -> None:
        self.session = session
        self.pool = pool
        self.initargs = settings.initargs
        self.shares_files = settings.is_for_joblib
        self.definitions = Definitions(session)
        if not settings.is_for_joblib:
            self.definitions.capture_configuration()
        self.common: tuple[Access, ...] = ()
        self.lock = threading.Lock()
        self.stored: collections.deque[tuple[_core.Handle, int]] = collections.deque()
        self.stored_size = 0
        if settings.workers == 1:  # then programs rely on the order of their tasks
            self.common += ((session.store([b""]), _core.OVERWRITE),)
        if settings.initializer is not None:
            try:
                bundle = self.definitions.bundle((settings.initializer, settings.initargs))
            except Error:
                raise
            except Exception as cause:
                raise pickle.PicklingError("the initializer or its arguments cannot be sent to a "
                                           f"worker ({describe(cause)})") from cause
            place = marshal.dumps((bundle.number, -1 - len(bundle.accesses)))
            self.common += (*bundle.accesses, (session.store([place]), _core.READ))
        self.kernel = start(session, settings)

    def target(self, function: Any, is_for_many: bool = False) -> Target:
        """A function that may change, or cannot go into a bundle, goes with each task instead."""
        known = self.pool.targets.get(id(function))
        if known and _core.check_guards(known.guards):
            return known
        guards, label = guards_of(function), label_of(function)
        target = Target(self.kernel, 0, label, self.common,
                        Owner(self.session, self.pool, label=label,
                              kept=(function, self.initargs) if is_for_many else self.initargs),
                        function=function)
        if guards is None and not is_for_many:
            return target
        try:
            bundle = self.definitions.bundle(
                function, has_state=guards is None and not name_in_main(function))
        except Error:
            raise
        except Exception:
            return target
        target = target._replace(number=bundle.number, accesses=bundle.accesses + self.common,
                                 owner=target.owner._replace(names=bundle.names), guards=())
        if guards is not None and bundle.guards is not None and not self.pool.closed:
            if len(self.pool.targets) >= TARGETS_KEPT:
                self.pool.targets.clear()
            self.pool.targets[id(function)] = target._replace(guards=guards + bundle.guards)
        return target

    def submit_call(self, function: Any, args: tuple[Any, ...],
                    kwargs: dict[str, Any]) -> Future[Any]:
        while type(function) is functools.partial:
            function, args, kwargs = function.func, function.args + args, function.keywords | kwargs
        target = self.target(function)
        return (_core.submit_plain(target, args, kwargs)
                or self.submit(target, args, kwargs, marks_of(function, args, kwargs)))

    def submit_each(self, function: Any, calls: Iterator[tuple[Any, ...]]) -> list[Future[Any]]:
        target = self.target(function, is_for_many=True)
        target = target._replace(guards=()) if target.number else target
        none: dict[str, Any] = {}
        return [_core.submit_plain(target, args, none)
                or self.submit(target, args, none, marks_of(function, args, none))
                for args in calls]

    def submit_chunks(self, function: Any, calls: Iterator[tuple[Any, ...]], size: int,
                      sizes: list[int]) -> list[Future[Any]]:
        """Appends the size of each chunk to `sizes`."""
        target = self.target(functools.partial(_rebuild.call_each, function), is_for_many=True)
        label = label_of(function)
        target = target._replace(label=label, owner=target.owner._replace(label=label))
        futures = []
        while chunk := list(itertools.islice(calls, size)):
            sizes.append(len(chunk))
            marks = []
            if written_arguments(function, chunk[0], {}):
                marks = [mark for args in chunk for mark in marks_of(function, args, {})]
            futures.append(self.submit(target, (chunk,), {}, marks))
        return futures

    def submit(self, target: Target, args: tuple[Any, ...], kwargs: dict[str, Any],
               marks: list[Marked]) -> Future[Any]:
        """What cannot be pickled fails the task, and so the arrays that this would have written."""
        own = target.accesses[:len(target.accesses) - len(self.common)]
        arguments = Arguments(1 + len(own), marks, self.shares_files)
        try:
            parts = arguments.pack((None if target.number else target.function, args, kwargs))
            needs_bundle = arguments.needs or not target.number  # which also sets up the worker
            bundle = self.definitions.bundle(None, arguments.needs) if needs_bundle else None
        except Error:
            raise
        except Exception as cause:
            error = pickle.PicklingError(f"the task {target.label.decode()} cannot be sent to a "
                                         f"worker ({describe(cause)})")
            marks = arguments.marks + marks_among([args, kwargs])
            thrower = target._replace(number=0, accesses=self.common, function=_rebuild.throw)
            return self.submit(thrower, (error,), {}, marks)

        check_parts(arguments.arrays)
        written = arguments.written()
        accesses = [*own, *arguments.accesses]
        needs = None
        if bundle:
            needs = bundle.number, 1 + len(accesses)
            accesses += bundle.accesses
        size = _messages.size_of(parts)
        place: int | bytes = 1 + len(accesses)
        if size <= INLINE_MOST:
            place = b"".join(parts)
        else:
            self.make_room(size)
            accesses.append((self.session.store(parts), _core.WRITE))
        owner = target.owner
        if bundle:
            owner = owner._replace(names=owner.names | bundle.names)
        if arguments.kept:
            owner = owner._replace(kept=(*owner.kept, *arguments.kept))
        future: Future[Any] = _core.submit(
            Target(target.kernel, target.number, target.label, (*accesses, *self.common), owner),
            _messages.HEADER.pack(target.number, _messages.GENERAL)
            + marshal.dumps((needs, place, written)), tuple(arguments.after), True)
        outcome = future._outcome
        if size > INLINE_MOST and outcome:
            with self.lock:
                self.stored.append((outcome, size))
                self.stored_size += size
        return future

    def make_room(self, size: int) -> None:
        """Arguments are copied at once, so a loop over large ones must keep pace with the tasks."""
        most = self.session.store_capacity // STORE_SHARE
        while True:
            with self.lock:
                while self.stored and _core.wait(self.stored[0][0], 0):
                    self.stored_size -= self.stored.popleft()[1]
                if len(self.stored) <= self.session.workers or self.stored_size + size <= most:
                    return
                oldest = self.stored[0][0]
            _core.wait(oldest, None)
