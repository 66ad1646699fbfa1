"""A worker's __main__, into which it loads the bundles of _definitions.py."""
from __future__ import annotations

import io
import marshal
import pickle
import sys

from . import _host, _messages
from ._rebuild import defining, main_globals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FUNCTIONS_KEPT = 128

functions: dict[int, Any] = {}  # by the number of their bundle, while its definitions are in force
roots: dict[int, bytes] = {}  # the same for the last one with state, which each task loads again
versions: dict[str, int] = {}
loaded: dict[str, Any] = {}  # what each definition made, though a task may assign to the global
cached_with: dict[str, list[int]] = {}  # the versions of all that a cached function needs
errors: dict[str, str] = {}  # why a global is missing
from_initializer: set[str] = set()  # these outrank the first definition that comes
configured = 0  # so many of the calls of _configuration.py have been made


def adopt(paths: list[str], argv: list[str], package: str | None,
          sources: dict[str, list[str]]) -> None:
    if paths != sys.path:
        sys.path[:] = paths + [path for path in sys.path if path not in paths]
    sys.argv = argv
    main_globals()["__package__"] = package
    if sources:
        import linecache
        for file, lines in sources.items():
            linecache.cache[file] = (len(lines), None, lines, file)


class Loader:
    """Of the definitions in the bundle that the task reads as its access `index`."""

    def __init__(self, index: int, entries: dict[str, tuple[int, int | bytes, str]]) -> None:
        self.index = index
        self.entries = entries

    def loads(self, pickled: memoryview, buffers: list[memoryview]) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(_, reference: tuple[str, int]) -> Any:
                self.define(reference[0])
                return loaded[reference[0]]

        return Unpickler(io.BytesIO(pickled), buffers=buffers).load()

    def unpack(self, name: str, place: int | bytes) -> Any:
        message = _host.read(self.index + place) if isinstance(place, int) else bytearray(place)
        defining.append(name)
        try:
            return _messages.unpack(message, self.loads)
        except Exception as cause:
            cause.add_note(f"while the worker loaded the global {name!r}")
            raise
        finally:
            defining.pop()

    def define(self, name: str) -> None:
        version, place, errors[name] = self.entries[name]
        if versions.get(name) == version:
            return
        if name in versions:
            functions.clear()
            roots.clear()
        if place:
            loaded[name] = self.unpack(name, place)
            if name in versions or name not in from_initializer:
                main_globals()[name] = loaded[name]
        elif name in versions:
            main_globals().pop(name, None)
            loaded.pop(name, None)
        versions[name] = version


def configure(calls: list[bytes]) -> None:
    global configured
    for message in calls[configured:]:
        function, args = _messages.unpack(bytearray(message))
        function(*args)
        configured += 1


def load(number: int, index: int) -> Any:
    """Returns the function of the bundle that the task reads as its access `index`."""
    if number in functions:
        return functions[number]
    if number in roots:
        return _messages.unpack(bytearray(roots[number]))
    program, entries, caches, root, has_state, configuration = marshal.loads(_host.read(index))
    adopt(*program)
    loader = Loader(index, entries)
    for name in entries:
        loader.define(name)
    for name, needed in caches.items():
        if cached_with.setdefault(name, needed) != needed:
            cached_with[name] = needed
            loaded[name].cache_clear()
    if len(functions) >= FUNCTIONS_KEPT:
        functions.clear()
    function = _messages.unpack(bytearray(root))
    configure(configuration)  # after the imports, as in the program
    if has_state:
        roots.clear()  # they may be large
        roots[number] = root
    else:
        functions[number] = function
    return function
