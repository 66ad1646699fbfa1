"""What the pickle of a task's arguments calls, in the worker, for each array and future in them."""
from __future__ import annotations

from . import _messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from numpy.typing import NDArray

    from ._host import View

written: list[int] = []  # those of the running task's accesses that may write
has_read_only = False  # whether it has a shared array that it may not write


def as_ndarray(view: View, dtype: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """The first dimension may be -1, for as many as there are."""
    import math

    import numpy
    dtype = numpy.dtype(dtype)
    if shape[:1] == (-1,):
        shape = (view.size // (math.prod(shape[1:]) * dtype.itemsize), *shape[1:])
    if view.size != math.prod(shape) * dtype.itemsize:
        raise ValueError(f"the shared array has {view.size} bytes, which do not fit the shape "
                         f"{shape} of {dtype}")
    strides = None
    if view.rows > 1:
        strides = (view.stride, *(math.prod(shape[axis + 1:]) * dtype.itemsize
                                  for axis in range(1, len(shape))))
    return numpy.ndarray(shape, dtype, view, 0, strides)  # type: ignore[arg-type]


def shared_array(index: int, dtype: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    from . import _host
    global has_read_only
    has_read_only |= index not in written
    return as_ndarray(_host.view(index, index in written), dtype, shape)


def function_result(index: int, dependency: int) -> Any:
    from . import _host
    return _messages.unpack(_host.read(index) or _host.dependency(dependency))


def other_result(decode: Any, dependency: int) -> Any:
    from . import _host
    return decode(_host.dependency(dependency))


def bytes_or_none(result: bytes) -> bytes | None:
    return result or None


def number(result: bytes) -> int:
    return memoryview(result).cast("Q")[0]
