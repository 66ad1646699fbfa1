"""What the pickles of _pickler.py call when they are loaded."""
from __future__ import annotations

import marshal
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

classes: dict[int, type] = {}
attributes_sent: dict[type, set[str]] = {}
defining: list[str] = []  # the globals whose definitions are being loaded


def main_globals() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def main_global(name: str) -> Any:
    try:
        return main_globals()[name]
    except KeyError:
        error = NameError(f"name {name!r} is not defined")
        error.name = name
        raise error from None


def main_class(name: str, number: int, make: Callable[..., type], arguments: Any) -> type:
    """A class is made once, and has its name at once, since __init_subclass__() may note both."""
    if number not in classes:
        classes[number] = main_globals()[name] = make(*arguments)
    return classes[number]


def fill_class(made: Any, state: tuple[str | None, Callable[..., object], Any, Any]) -> None:
    """Other definitions have copies of a class, which must not undo what has happened to it."""
    name, fill, (attributes, *rest), members = state
    if made in attributes_sent and defining[-1:] != [name]:
        return
    for gone in attributes_sent.get(made, set()).difference(attributes) & vars(made).keys():
        delattr(made, gone)
    if name:
        attributes_sent[made] = set(attributes)
    fill(made, (attributes, *rest))
    for key, (member, own) in members.items():
        vars(made._member_map_.setdefault(key, member)).update(own)


def function(code: bytes, cell_count: int) -> types.FunctionType:
    cells = tuple(types.CellType() for _ in range(cell_count))
    return types.FunctionType(marshal.loads(code), main_globals(), None, None, cells)


def fill_function(made: types.FunctionType,
                  state: tuple[dict[str, Any], dict[int, Any], list[types.ModuleType]]) -> None:
    """This comes apart from function(), since its state may refer to the function."""
    attributes, cells, _imported = state
    for name, value in attributes.items():
        setattr(made, name, value)
    for index, value in cells.items():
        (made.__closure__ or ())[index].cell_contents = value


def cached_function(wrapped: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    import functools
    return functools.lru_cache(**parameters)(wrapped)


def register_all(dispatcher: Any, registry: dict[type, Any]) -> None:
    for kind, implementation in registry.items():
        dispatcher.register(kind, implementation)


def mapping(size: int, descriptor: Any, offset: int, is_writable: bool) -> Any:
    import mmap
    with open(descriptor.detach(), "rb", 0) as file:
        return mmap.mmap(file.fileno(), size, offset=offset,
                         access=mmap.ACCESS_WRITE if is_writable else mmap.ACCESS_READ)


def array_in(make_memory: Callable[[], Any], kind: Any, shape: tuple[int, ...], dtype: Any,
             offset: int, strides: tuple[int, ...], is_writable: bool,
             attributes: dict[str, Any]) -> Any:
    import numpy
    memory = make_memory()
    made: Any = numpy.ndarray.__new__(kind, shape, dtype, memory, offset, strides)
    made.flags.writeable = is_writable
    if attributes:
        vars(made).update(attributes, _mmap=memory)
    return made


def exception(kind: type[BaseException], args: tuple[Any, ...], state: dict[str, Any]) -> Any:
    """For a class whose __init__() does not take its own `args`."""
    made = kind.__new__(kind)
    made.args = args
    vars(made).update(state)
    return made


def same(item: object) -> object:
    return item


def throw(error: BaseException) -> None:
    raise error


def call_each(call: Callable[..., Any], chunk: list[tuple[Any, ...]]) -> list[Any]:
    return [call(*args) for args in chunk]
