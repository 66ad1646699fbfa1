"""Reducers for objects of the standard library that cloudpickle refuses, or copies wrongly."""
import enum
import functools
import operator
import sys
import threading
import types
from typing import Any, Generic

from . import _rebuild

DISPATCHING_CODE = getattr(functools.singledispatch(print), "__code__")
LOCKS = {type(threading.Lock()): "Lock", type(threading.RLock()): "RLock"}
SUBSCRIPT = "__class_getitem__.__func__"  # in Python 3.11 a generic NamedTuple has Generic's
GENERIC_SUBSCRIPT = getattr(getattr(Generic, "__class_getitem__"), "__func__", None)


@functools.lru_cache(maxsize=256)
def instances_in_module(kind: type) -> dict[int, str]:
    """The names under which a class's own module has instances of it, by their ids."""
    names = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    return {} if kind.__module__ == "__main__" else {
        id(item): name for name, item in list(names.items()) if type(item) is kind}


def reduce_sentinel(item: Any) -> Any:
    """A module compares such an object with `is`. A dataclass has no fields without them."""
    kind: Any = type(item)
    name = instances_in_module(kind).get(id(item))
    if not name or getattr(sys.modules[kind.__module__], name, None) is not item:
        return NotImplemented
    is_empty = kind.__bases__ == (object,) and getattr(item, "__dict__", None) == {}
    if not is_empty and kind.__module__ != "dataclasses":
        return NotImplemented
    return getattr, (sys.modules[kind.__module__], name)


@functools.lru_cache(maxsize=1024)
def reduce_bare_object(item: object) -> Any:
    """The same for an object(), which may be any module's."""
    for home, module in list(sys.modules.items()):
        if home != "__main__" and type(module) is type(sys):  # a lazy one would be loaded
            for name, value in list(vars(module).items()):
                if value is item:
                    return getattr, (module, name)
    return NotImplemented


def cannot_be_imported(function: Any) -> bool:
    return function.__module__ == "__main__" or "<locals>" in function.__qualname__


def reduce_anywhere(item: Any) -> Any:
    """Returns NotImplemented if the usual way will do."""
    kind = type(item)
    if item is sys.stdout or item is sys.stderr:  # a notebook's are no files
        return getattr, (sys, "stdout" if item is sys.stdout else "stderr")
    if item is GENERIC_SUBSCRIPT:
        return operator.attrgetter(SUBSCRIPT), (Generic,)
    if kind is functools.cached_property:  # it has a lock until Python 3.12
        return kind, (item.func,), {"attrname": item.attrname}
    is_dispatcher = issubclass(kind, types.FunctionType) and item.__code__ is DISPATCHING_CODE
    if is_dispatcher and cannot_be_imported(item):
        return (functools.singledispatch, (item.__wrapped__,), dict(item.registry), None, None,
                _rebuild.register_all)
    return reduce_sentinel(item)


def reduce_in_global(item: Any) -> Any:
    """What is for the threads of one process starts anew in a worker."""
    kind = type(item)
    if kind in LOCKS:
        return operator.methodcaller(LOCKS[kind]), (threading,)
    if kind is threading.local:
        return kind, (), dict(vars(item))
    return reduce_bare_object(item) if kind is object else NotImplemented


def members_of(kind: Any) -> dict[str, tuple[Any, dict[str, Any]]]:
    """An enumeration's members and aliases, each with what __init__() or __new__() has given it."""
    members: Any = kind.__members__ if isinstance(kind, enum.EnumType) else {}
    return {name: (member, {key: value for key, value in vars(member).items()
                            if key not in ("__objclass__", "_inverted_")})
            for name, member in members.items()}
