"""How a function or a call says that a task writes an array."""
from __future__ import annotations

import enum
import functools
import re
import sys
import types
import typing
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, NoReturn

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._array import Array


class Right(enum.IntEnum):
    """As in the C API. A worker imports this module for annotations, and needs no more."""

    READ = 1
    WRITE = 2
    OVERWRITE = 3


if TYPE_CHECKING:
    Write = NDArray[Any]
    Overwrite = NDArray[Any]
else:
    Write = Annotated[Any, Right.WRITE]
    Overwrite = Annotated[Any, Right.OVERWRITE]


class Marked:
    def __init__(self, array: Array, right: Right) -> None:
        from ._array import Array
        if not isinstance(array, Array):
            raise TypeError(not_shared(array))
        self.array = array
        self.right = right

    def __reduce__(self) -> NoReturn:
        self.array.__reduce__()


def mark(item: Any, right: Right) -> Any:
    from ._array import Array
    if type(item) is list and all(isinstance(leaf, Array) for leaf in leaves(item)):
        return [mark(each, right) for each in item]
    return Marked(item, right)


def write(array: Array | list[Any]) -> Any:
    """As an argument of a task, lets it change the array, or those in the list."""
    return mark(array, Right.WRITE)


def overwrite(array: Array | list[Any]) -> Any:
    """The same for a task that sets every element, and so may follow a writer that has failed."""
    return mark(array, Right.OVERWRITE)


def not_shared(item: object) -> str:
    return (f"a task that writes to a {type(item).__name__} would change only its own copy; "
            "make a shared array with Executor.array()")


def right_in(annotation: Any, names: dict[str, Any]) -> Right:
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, dict(names))
        except Exception:  # its names may have been imported in a function
            found = re.search(r"\b(Write|Overwrite)\b", annotation)
            return Right[found[1].upper()] if found else Right.READ
    if isinstance(annotation, Right):
        return annotation
    return max((right_in(inner, names) for inner in typing.get_args(annotation)),
               default=Right.READ)


class Rights(NamedTuple):
    """What a function's annotations allow for each argument."""

    positional: list[Right]
    more_positional: Right
    keywords: dict[str, Right]
    more_keywords: Right


@functools.lru_cache(maxsize=256)
def rights_of_function(function: Any) -> Rights | None:
    import inspect
    names = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        parameters = inspect.signature(function).parameters.values()
    except (NameError, TypeError, ValueError):
        return None
    rights = [(each, right_in(each.annotation, names)) for each in parameters]
    if all(right == Right.READ for _, right in rights):
        return None
    rest = {each.kind: right for each, right in rights}
    kinds = inspect.Parameter
    return Rights([right for each, right in rights if each.kind <= kinds.POSITIONAL_OR_KEYWORD],
                  rest.get(kinds.VAR_POSITIONAL, Right.READ),
                  {each.name: right for each, right in rights
                   if each.kind in (kinds.POSITIONAL_OR_KEYWORD, kinds.KEYWORD_ONLY)},
                  rest.get(kinds.VAR_KEYWORD, Right.READ))


def written_arguments(call: Any, args: tuple[Any, ...],
                      kwargs: dict[str, Any]) -> list[tuple[Any, Right]]:
    """The arguments of a call that its annotations say it writes."""
    if isinstance(call, functools.partial):
        return written_arguments(call.func, call.args + args, call.keywords | kwargs)
    if isinstance(call, types.MethodType):
        return written_arguments(call.__func__, (None, *args), kwargs)
    if not isinstance(call, types.FunctionType):
        inner = getattr(call, "__wrapped__", None)
        if isinstance(inner, types.FunctionType):
            return written_arguments(inner, args, kwargs)
        inner = getattr(call, "__init__" if isinstance(call, type) else "__call__", None)
        inner = getattr(inner, "__func__", inner)
        is_python = isinstance(inner, types.FunctionType)
        return written_arguments(inner, (None, *args), kwargs) if is_python else []
    rights = rights_of_function(call) if call.__annotations__ else None
    if not rights:
        return []
    pairs = [*zip(args, rights.positional + [rights.more_positional] * len(args)),
             *((item, rights.keywords.get(name, rights.more_keywords))
               for name, item in kwargs.items())]
    return [(item, right) for item, right in pairs if right != Right.READ]


def leaves(item: Any) -> Iterator[Any]:
    """The object, or what it has at any depth if it is a list, a tuple or a dict."""
    pending, seen = [item], set()
    while pending:
        item = pending.pop()
        if not isinstance(item, (list, tuple, dict)):
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            pending += item.values() if isinstance(item, dict) else item


def marks_among(items: Any) -> list[Marked]:
    return [item for item in leaves(items) if isinstance(item, Marked)]


def marks_of(call: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Marked]:
    """The arrays that a call writes by its annotations. Marked() refuses one that is not shared."""
    written = written_arguments(call, args, kwargs)
    if not written:
        return []
    from concurrent.futures import Future

    from ._array import Array
    arrays = Array, Future, getattr(sys.modules.get("numpy"), "ndarray", Array)
    return [Marked(item, right) for argument, right in written for item in leaves(argument)
            if isinstance(item, arrays)]
