"""Sends functions, and the globals of __main__ that they need, to an executor's workers.

A *definition* is one global as it was last pickled, with a version that changes when its bytes do.
A worker sets a global only when it meets another version, so what its initializer or its tasks have
done to it lasts until the program changes that global.

A *bundle* is a value with a function and the definitions that this needs, directly or not. A task
reads it and has its number, so a worker that knows the number need not look. _namespace.py is the
worker's side.
"""
import builtins
import functools
import itertools
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _core, _messages
from ._guards import Guard, guard_key, guards_of
from ._owner import Access
from ._pickler import CachedFunction, Pickler
from ._rebuild import main_globals
from ._session import Session

INLINE_MOST = 64 << 10  # a larger definition is a value, which bundles share
BUNDLES_KEPT = 128

numbers = itertools.count(1)


class Definition(NamedTuple):
    version: int
    message: bytes
    error: str  # why it cannot be pickled, or ""
    value: _core.Handle | None
    needs: frozenset[str]
    guards: tuple[Guard, ...] | None
    is_code: bool


class Bundle(NamedTuple):
    number: int
    accesses: tuple[Access, ...]
    names: frozenset[str]  # of its classes and functions, which a result may refer to
    guards: tuple[Guard, ...] | None  # of its definitions


def has_bytes(message: bytes, parts: "_messages.Parts") -> bool:
    starts = itertools.accumulate(map(len, parts), initial=0)
    return len(message) == _messages.size_of(parts) and all(map(message.startswith, parts, starts))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def unsaved_sources(items: Iterable[Any]) -> dict[str, list[str]]:
    """The lines of the notebook's cells that define these functions, for tracebacks."""
    files = {item.__code__.co_filename for item in items if isinstance(item, types.FunctionType)}
    entries: dict[str, Any] = {file: linecache.cache.get(file, ()) for file in files}
    return {file: list(entry[2]) for file, entry in entries.items()
            if len(entry) == 4 and entry[1] is None}


class Definitions:
    """Threads that race here may pickle something twice, which does no harm."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.known: dict[str, Definition] = {}
        self.bundles: dict[Any, tuple[int, tuple[Access, ...]]] = {}

    def define(self, name: str) -> Definition:
        old = self.known.get(name)
        if old and _core.check_guards(old.guards):
            return old
        binding = guard_key(main_globals(), name)
        item = binding[2]
        needs: set[str] = set()
        parts: _messages.Parts = []
        error = ""
        guards = () if item is binding[0] else guards_of(item)
        try:
            if item is not binding[0]:
                parts = _messages.pack(item, functools.partial(Pickler, needs=needs, by_name=False))
        except Exception as cause:
            # Only a task that uses it fails, since an initializer may be about to replace it.
            error = f"the global {name!r} cannot be sent to a worker ({describe(cause)})"
            needs.clear()
            if hasattr(builtins, name):
                raise pickle.PicklingError(error) from cause
        if old and old.error == error and has_bytes(old.message, parts):
            version, message, value = old.version, old.message, old.value
        else:
            version, message = next(numbers), b"".join(parts)
            value = self.session.store([message]) if len(message) > INLINE_MOST else None
            if old:
                self.bundles.clear()
        made = self.known[name] = Definition(
            version, message, error, value, frozenset(needs),
            None if guards is None else (binding, *guards),
            isinstance(item, (type, types.FunctionType, CachedFunction)))
        return made

    def gather(self, needs: Iterable[str]) -> dict[str, Definition]:
        """Each definition comes after those that it needs, unless they form a circle."""
        opened: dict[str, Definition] = {}
        ordered: dict[str, Definition] = {}
        stack = sorted(needs)
        while stack:
            name = stack[-1]
            if name in opened:
                ordered.setdefault(stack.pop(), opened[name])
            else:
                opened[name] = self.define(name)
                stack += sorted(opened[name].needs - opened.keys())
        return ordered

    def bundle(self, function: Any, needs: Iterable[str] = ()) -> Bundle:
        needs = set(needs)
        root = b"".join(_messages.pack(function,
                                       functools.partial(Pickler, needs=needs, by_name=True)))
        definitions = self.gather(needs)
        key = root, tuple(definition.version for definition in definitions.values())
        made = self.bundles.get(key) or self.store(function, root, definitions)
        if len(self.bundles) >= BUNDLES_KEPT:
            self.bundles.clear()
        if len(root) <= INLINE_MOST:
            self.bundles[key] = made
        guards = [definition.guards for definition in definitions.values()]
        return Bundle(*made, frozenset(name for name, each in definitions.items() if each.is_code),
                      None if None in guards else sum(filter(None, guards), ()))

    def store(self, function: Any, root: bytes,
              definitions: dict[str, Definition]) -> tuple[int, tuple[Access, ...]]:
        values: list[_core.Handle] = []
        entries = []
        for name, definition in definitions.items():
            if definition.value:
                values.append(definition.value)
            place = len(values) if definition.value else definition.message
            entries.append((name, definition.version, place, definition.error))
        main = main_globals()
        sources = unsaved_sources([function, *map(main.get, definitions)])
        program = ([str(path) for path in sys.path if isinstance(path, str)],
                   list(map(str, sys.argv)), main.get("__package__"), sources)
        values.insert(0, self.session.store([marshal.dumps((program, entries, root))]))
        return next(numbers) % 2**32, tuple((value, _core.READ) for value in values)
