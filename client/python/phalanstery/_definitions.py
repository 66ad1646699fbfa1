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

from . import _configuration, _core, _messages
from ._errors import Error
from ._guards import Guard, guard_key, guards_of, is_pickled_by_name
from ._owner import Access
from ._pickler import CachedFunction, GlobalPickler, Pickler
from ._rebuild import main_globals
from ._references import DefinitionPickler, References
from ._session import Session

INLINE_MOST = 64 << 10  # a larger definition is a value, which bundles share
BUNDLES_KEPT = 128

numbers = itertools.count(1)


class Definition(NamedTuple):
    item: Any
    version: int
    message: bytes
    error: str  # why it cannot be pickled, or ""
    value: _core.Handle | None
    needs: frozenset[str]
    contains: frozenset[str]  # the globals that can be reached from it
    guards: tuple[Guard, ...] | None


class Bundle(NamedTuple):
    number: int
    accesses: tuple[Access, ...]
    names: frozenset[str]  # of its classes and functions, which a result may refer to
    guards: tuple[Guard, ...] | None  # of its definitions


def has_bytes(message: bytes, parts: "_messages.Parts") -> bool:
    starts = itertools.accumulate(map(len, parts), initial=0)
    return len(message) == _messages.size_of(parts) and all(map(message.startswith, parts, starts))


def all_of(groups: list[tuple[Guard, ...] | None]) -> tuple[Guard, ...] | None:
    if None in groups:
        return None
    return tuple({id(guard): guard for group in groups for guard in group or ()}.values())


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
        self.configuration: list[bytes] = []  # all bundles have it, and the globals that it needs
        self.needs: set[str] = set()

    def capture_configuration(self) -> None:
        pickler = functools.partial(GlobalPickler, needs=self.needs)
        for function, *choices in _configuration.capture():
            try:
                parts = _messages.pack((function, choices[0]), pickler)
            except Exception:
                parts = _messages.pack((function, choices[-1]), pickler)
            self.configuration.append(b"".join(parts))

    def define(self, name: str, checked: dict[str, Definition]) -> Definition:
        """`checked` has those that are known to be current."""
        if name not in checked:
            old = self.known.get(name)
            is_current = old and _core.check_guards(old.guards)
            checked[name] = old if old and is_current else self.redefine(name, old, checked)
        return checked[name]

    def redefine(self, name: str, old: Definition | None,
                 checked: dict[str, Definition]) -> Definition:
        binding = guard_key(main_globals(), name)
        item = binding[2]
        needs: set[str] = set()
        parts: _messages.Parts = []
        error = ""
        guards = () if item is binding[0] else guards_of(item)
        references = References(name, guards is not None, lambda other: self.define(other, checked))
        try:
            if item is not binding[0]:
                parts = _messages.pack(item, functools.partial(DefinitionPickler, needs=needs,
                                                               references=references))
                needs.update(references.used)
        except Error:
            raise
        except Exception as cause:
            # Only a task that uses it fails, since an initializer may be about to replace it.
            error = (f"the global {name!r} cannot be sent to a worker ({describe(cause)}); an "
                     "initializer can set it there")
            needs.clear()
            if hasattr(builtins, name):
                raise pickle.PicklingError(error) from cause
        # A worker may have changed its copy, and then an equal object is a fresh start.
        is_fresh = old and old.item is not item and (guards is None or type(item) is CachedFunction)
        if old and not is_fresh and old.error == error and has_bytes(old.message, parts):
            version, message, value = old.version, old.message, old.value
        else:
            version, message = next(numbers), b"".join(parts)
            value = self.session.store([message]) if len(message) > INLINE_MOST else None
            if old:
                self.bundles.clear()
        made = self.known[name] = Definition(
            item, version, message, error, value, frozenset(needs), frozenset(references.contains),
            all_of([(binding,), guards, *(each.guards for each in references.used.values())]))
        return made

    def gather(self, needs: Iterable[str], checked: dict[str, Definition]) -> dict[str, Definition]:
        """Each definition comes after those that it needs, unless they form a circle."""
        opened: dict[str, Definition] = {}
        ordered: dict[str, Definition] = {}
        stack = sorted(needs)
        while stack:
            name = stack[-1]
            if name in opened:
                ordered.setdefault(stack.pop(), opened[name])
            else:
                opened[name] = self.define(name, checked)
                stack += sorted(opened[name].needs - opened.keys())
        return ordered

    def bundle(self, function: Any, needs: Iterable[str] = (), has_state: bool = False) -> Bundle:
        """If the function has state, each task gets its own copy."""
        needs = self.needs.union(needs)
        root = b"".join(_messages.pack(function,
                                       functools.partial(Pickler, needs=needs, by_name=True)))
        definitions = self.gather(needs, {})
        key = root, has_state, tuple(definition.version for definition in definitions.values())
        made = self.bundles.get(key) or self.store(function, root, has_state, definitions)
        if len(self.bundles) >= BUNDLES_KEPT:
            self.bundles.clear()
        if len(root) <= INLINE_MOST:
            self.bundles[key] = made
        names = frozenset(name for name, each in definitions.items()
                          if isinstance(each.item, (type, types.FunctionType, CachedFunction)))
        return Bundle(*made, names, all_of([each.guards for each in definitions.values()]))

    def store(self, function: Any, root: bytes, has_state: bool,
              definitions: dict[str, Definition]) -> tuple[int, tuple[Access, ...]]:
        values: list[_core.Handle] = []
        entries = {}
        caches = {name: [each.version for each in self.gather([name], definitions).values()]
                  for name, definition in list(definitions.items())
                  if type(definition.item) is CachedFunction and not definition.error
                  and not is_pickled_by_name(definition.item)}
        for name, definition in definitions.items():
            if definition.value:
                values.append(definition.value)
            place = len(values) if definition.value else definition.message
            entries[name] = definition.version, place, definition.error
        main = main_globals()
        sources = unsaved_sources([function, *map(main.get, definitions)])
        program = ([str(path) for path in sys.path if isinstance(path, str)],
                   list(map(str, sys.argv)), main.get("__package__"), sources)
        contents = program, entries, caches, root, has_state, self.configuration
        values.insert(0, self.session.store([marshal.dumps(contents)]))
        return next(numbers) % 2**32, tuple((value, _core.READ) for value in values)
