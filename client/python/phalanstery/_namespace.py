"""A worker's __main__, into which it loads the bundles of _definitions.py."""
from __future__ import annotations

import marshal
import sys

from . import _host, _messages
from ._rebuild import main_globals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FUNCTIONS_KEPT = 128

functions: dict[int, Any] = {}  # by the number of their bundle, while its definitions are in force
versions: dict[str, int] = {}
errors: dict[str, str] = {}  # why a global is missing
from_initializer: set[str] = set()  # these outrank the first definition that comes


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


def define(name: str, message: bytearray, error: str) -> None:
    if message:
        try:
            main_globals()[name] = _messages.unpack(message)
        except Exception as cause:
            cause.add_note(f"while the worker loaded the global {name!r}")
            raise
    elif name in versions:
        main_globals().pop(name, None)
    errors[name] = error


def load(number: int, index: int) -> Any:
    """Returns the function of the bundle that the task reads as its access `index`."""
    if number in functions:
        return functions[number]
    program, entries, root = marshal.loads(_host.read(index))
    adopt(*program)
    for name, version, place, error in entries:
        if versions.get(name) == version:
            continue
        if name in versions:
            functions.clear()
        if name in versions or name not in from_initializer:
            define(name, _host.read(index + place) if isinstance(place, int) else bytearray(place),
                   error)
        versions[name] = version
    if len(functions) >= FUNCTIONS_KEPT:
        functions.clear()
    function = functions[number] = _messages.unpack(bytearray(root))
    return function
