"""cloudpickle, but the functions of __main__ keep that module's globals.

cloudpickle gives each copy of such a function a dict of its own. An initializer could then set no
global for the tasks to find. Here a function only notes the names that it *needs*, and
_definitions.py sends those one by one.
"""
import dis
import enum
import functools
import itertools
import marshal
import re
import sys
import types
import weakref
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import]

from . import _inheritance, _mapped, _rebuild, _reducers

CachedFunction = type(functools.lru_cache(print))
FUNCTION_ATTRIBUTES = ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__",
                       "__kwdefaults__", "__annotations__", "__dict__")

numbers = itertools.count()
class_numbers: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()


def codes_in(code: types.CodeType) -> list[types.CodeType]:
    return [code, *(found for item in code.co_consts if isinstance(item, types.CodeType)
                    for found in codes_in(item))]


@functools.lru_cache(maxsize=1024)
def global_names(code: types.CodeType) -> frozenset[str]:
    return frozenset(step.argval for each in codes_in(code) for step in dis.get_instructions(each)
                     if step.opname.endswith("_GLOBAL") or step.opname == "LOAD_NAME")


@functools.lru_cache(maxsize=1024)
def assigns_to_closure(code: types.CodeType) -> bool:
    return any(step.opname in ("STORE_DEREF", "DELETE_DEREF") and step.argval in code.co_freevars
               for each in codes_in(code) for step in dis.get_instructions(each))


@functools.lru_cache(maxsize=4096)
def bytes_of(code: types.CodeType, _id: int) -> bytes:
    """marshal's bytes vary with the counts of references. Equal codes may be of different files."""
    return marshal.dumps(code)


def submodules_used(function: types.FunctionType) -> list[types.ModuleType]:
    """After `import a.b` the global is `a`, and importing that need not import `a.b`."""
    values = [function.__globals__.get(name) for name in sorted(global_names(function.__code__))]
    modules = [value for value in values if isinstance(value, types.ModuleType)]
    first = len(modules)
    words = sorted({word for code in codes_in(function.__code__) for word in code.co_names}
                   if modules else ())
    for module in modules:  # it grows
        for word in words:
            found = sys.modules.get(f"{module.__name__}.{word}")
            if isinstance(found, types.ModuleType) and found not in modules:
                modules.append(found)
    return modules[first:]


def cell_contents(function: types.FunctionType) -> dict[int, Any]:
    contents = {}
    for index, cell in enumerate(function.__closure__ or ()):
        try:
            contents[index] = cell.cell_contents
        except ValueError:  # it has not been assigned yet
            pass
    return contents


def is_transient(name: object) -> bool:
    """Whether the global is the interpreter's own, such as a notebook's last result."""
    return not isinstance(name, str) or bool(re.fullmatch(r"_\d*|__.*", name))


def exporter_of(item: Any) -> types.ModuleType | None:
    """random.seed and its like are methods of one object of their module, which a copy is not."""
    is_bound = isinstance(item, (types.MethodType, types.BuiltinMethodType))
    if not is_bound or isinstance(item.__self__, types.ModuleType):  # as a built-in function is
        return None
    home = type(item.__self__).__module__
    module = sys.modules.get(home) if home != "__main__" else None
    return module if getattr(module, getattr(item, "__name__", ""), None) is item else None


def name_in_main(item: Any) -> str | None:
    """The name of a function, a class or a bare object() at the top of __main__."""
    if type(item) is object:
        return next((name for name, value in list(_rebuild.main_globals().items())
                     if value is item and not is_transient(name)), None)
    if not isinstance(item, (type, types.FunctionType, CachedFunction)):
        return None
    name: str = getattr(item, "__qualname__", "")
    is_there = item.__module__ == "__main__" and _rebuild.main_globals().get(name) is item
    return name if is_there else None


class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """With `by_name`, what name_in_main() knows is only named, and so becomes a need."""

    def __init__(self, file: Any, *, needs: set[str], by_name: bool, **options: Any) -> None:
        super().__init__(file, **options)
        self.needs = needs
        self.by_name = by_name

    def dump(self, item: object) -> None:
        if "multiprocessing.context" not in sys.modules:
            super().dump(item)
            return
        with _inheritance.spawning():
            super().dump(item)

    def reducer_override(self, item: Any) -> Any:
        name = name_in_main(item)
        if name and (self.by_name or isinstance(item, type)):
            self.needs.add(name)
        if name and self.by_name:
            return _rebuild.main_global, (name,)
        if isinstance(item, type):
            return self.reduce_class(item, name)
        if exporter := exporter_of(item):
            return getattr, (exporter, item.__name__)
        kind = type(item)
        if issubclass(kind, types.FunctionType) and item.__globals__ is _rebuild.main_globals():
            return self.reduce_function(item)
        if kind is CachedFunction and _reducers.cannot_be_imported(item):
            return _rebuild.cached_function, (item.__wrapped__, item.cache_parameters())
        if _inheritance.is_multiprocessings(item):
            return self.reduce_inherited(item)
        reduced = _reducers.reduce_anywhere(item)
        return super().reducer_override(item) if reduced is NotImplemented else reduced

    def reduce_class(self, item: type, name: str | None) -> Any:
        reduced = super().reducer_override(item)
        if not isinstance(reduced, tuple) or len(reduced) < 6:  # it is not pickled by value
            return reduced
        make, arguments, state, _, _, fill = reduced
        state[0].pop("__slotnames__", None)  # which pickling an instance adds
        if "__slots__" in vars(item) and not isinstance(item, enum.EnumType):
            arguments[3]["__slots__"] = vars(item)["__slots__"]  # cloudpickle 3 leaves them out
        if NamedTuple in vars(item).get("__orig_bases__", ()):  # which refuses an empty body
            bases = tuple(tuple if base is NamedTuple else base for base in arguments[2])
            arguments = *arguments[:2], bases, *arguments[3:]
        if name:
            number = class_numbers.setdefault(item, next(numbers))
            make, arguments = _rebuild.main_class, (name, number, make, arguments)
        return (make, arguments, (name, fill, state, _reducers.members_of(item)), None, None,
                _rebuild.fill_class)

    def reduce_function(self, function: types.FunctionType) -> Any:
        self.needs |= global_names(function.__code__)
        attributes = {name: getattr(function, name) for name in FUNCTION_ATTRIBUTES}
        state = attributes, cell_contents(function), submodules_used(function)
        code = function.__code__
        arguments = bytes_of(code, id(code)), len(function.__closure__ or ())
        return _rebuild.function, arguments, state, None, None, _rebuild.fill_function

    def reduce_inherited(self, item: Any) -> Any:
        return _inheritance.reduce(item)


class GlobalPickler(Pickler):
    """For what a forked worker would have inherited."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, by_name=False, **options)

    def reducer_override(self, item: Any) -> Any:
        for reduce in _reducers.reduce_in_global, _mapped.reduce:
            if (reduced := reduce(item)) is not NotImplemented:
                return reduced
        return super().reducer_override(item)
