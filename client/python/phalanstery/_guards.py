"""Tells cheaply that an object would be pickled as it was before.

A task sees its function and that function's globals as they were at its submission. Pickling them
takes a hundred times as long as the rest of a small task. Most are made of things that cannot
change, or only by an assignment, and a few comparisons of identity show that there was none.
"""
from __future__ import annotations

import functools
import gc
import re
import sys
import types
from typing import Any

import cloudpickle  # type: ignore[import]

from ._pickler import CachedFunction, assigns_to_closure, cell_contents, exporter_of, global_names
from ._reducers import LOCKS

# (a dict, a key, its value or else the dict), (a dict, None, its length), or (another object, the
# name of an attribute, its value). _core.check_guards() tests them.
Guard = tuple[Any, str | None, Any]

GUARDS_MOST = 500
CONSTANTS = {type(None), type(...), bool, int, float, complex, str, bytes, range, re.Pattern,
             types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType,
             types.WrapperDescriptorType}


class Unguardable(Exception):
    pass


def guard_key(subject: dict[str, Any], key: str) -> Guard:
    return subject, key, subject.get(key, subject)


def is_pickled_by_name(item: Any) -> bool:
    is_module = isinstance(item, types.ModuleType)
    if not is_module and not callable(item):
        return False
    if exporter_of(item):
        return True
    home = item.__name__ if is_module else getattr(item, "__module__", None)
    if not isinstance(home, str) or home == "__main__" or any(
            f"{home}.".startswith(f"{name}.")
            for name in cloudpickle.list_registry_pickle_by_value()):
        return False
    found = sys.modules.get(home)
    for word in () if is_module else getattr(item, "__qualname__", "").split("."):
        found = getattr(found, word, None)
    return found is item


class Search:
    def __init__(self) -> None:
        self.guards: list[Guard] = []
        self.seen: dict[int, Any] = {}  # it keeps them, so that no id is reused

    def add(self, item: Any) -> None:
        kind = type(item)
        if kind in CONSTANTS or kind is object or kind in LOCKS or id(item) in self.seen:
            return
        self.seen[id(item)] = item
        numpy = sys.modules.get("numpy")
        if len(self.guards) > GUARDS_MOST:
            raise Unguardable
        if kind is tuple or kind is frozenset:
            for member in item:
                self.add(member)
        elif numpy and isinstance(item, (numpy.ufunc, numpy.number, numpy.bool_)):
            pass
        elif is_pickled_by_name(item):
            pass
        elif issubclass(kind, types.FunctionType):
            self.add_function(item)
        elif isinstance(item, type):
            self.add_class(item)
        elif kind is staticmethod or kind is classmethod or kind is CachedFunction:
            self.add(item.__wrapped__)
        elif kind is functools.cached_property:
            self.add(item.func)
        elif kind is property:
            self.add((item.fget, item.fset, item.fdel))
        elif kind is functools.partial:
            self.add(item.func)
            self.add(item.args)
            self.add_dict(item.keywords)
        else:
            raise Unguardable

    def add_dict(self, items: dict[str, Any], is_class: bool = False) -> None:
        self.guards.append((items, None, len(items)))
        for key, value in list(items.items()):
            self.guards.append((items, key, value))
            # These are the bookkeeping of dataclasses, enumerations and the like.
            is_fixed = is_class and (key.startswith("__") or key == "_abc_impl")
            if not is_fixed or isinstance(value, types.FunctionType):
                self.add(value)

    def add_class(self, item: type) -> None:
        self.add(item.__bases__)
        self.add_dict(gc.get_referents(vars(item))[0], is_class=True)  # the dict behind the proxy

    def add_function(self, function: types.FunctionType) -> None:
        self.guards += [(function, name, getattr(function, name))
                        for name in ("__code__", "__defaults__", "__kwdefaults__")]
        self.add(function.__defaults__)
        self.add_dict(vars(function))
        if function.__kwdefaults__:
            self.add_dict(function.__kwdefaults__)
        cells, contents = function.__closure__ or (), cell_contents(function)
        if len(contents) < len(cells) or cells and assigns_to_closure(function.__code__):
            raise Unguardable
        for index, value in contents.items():
            self.guards.append((cells[index], "cell_contents", value))
            self.add(value)
        if function.__globals__ is not vars(sys.modules["__main__"]):
            for name in global_names(function.__code__):
                self.guards.append(guard_key(function.__globals__, name))
                self.add(function.__globals__.get(name))


def guards_of(item: Any) -> tuple[Guard, ...] | None:
    """Returns None if the object can change in other ways. It leaves out __main__'s globals."""
    search = Search()
    try:
        search.add(item)
    except (Unguardable, RecursionError):
        return None
    return tuple(search.guards)
