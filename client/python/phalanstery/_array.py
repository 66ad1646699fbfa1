"""Array: a value in the store, with a dtype and a shape."""
from __future__ import annotations

import ast
import math
import operator
import struct
import sys
import threading
import weakref
from types import TracebackType
from typing import TYPE_CHECKING, Any, NoReturn

from . import _core
from ._inputs import as_ndarray, number
from ._session import Session

if TYPE_CHECKING:
    from concurrent.futures import Future

    import numpy
    from numpy.typing import ArrayLike, DTypeLike, NDArray

ENDED = "its with block has ended; use get() or copy() for an array that lasts"
NEXT_VERSION = 2**64 - 1

leases: list[Lease] = []  # whose blocks have begun


class Array:
    """An array that tasks share. A task gets it as a NumPy array, with no copy.

    Executor.array(), zeros() and open() make one. It lasts while anything refers to it or names it,
    and any executor of the program can use it.
    """

    __module__ = "phalanstery"

    def __init__(self, session: Session, value: _core.Handle, dtype: numpy.dtype[Any],
                 shape: tuple[int, ...], *, whole: _core.Handle | None = None,
                 version: int = 0) -> None:
        self.dtype = dtype
        self.shape = shape
        self._version: int | Future[int] = version
        self._session = session
        self._value = value
        self._whole = whole  # of a part
        self._has_ended = False
        self._partition: tuple[tuple[int, ...], list[Array]] | None = None

    @property
    def version(self) -> int:
        """That of the name it was made, opened or last published with, or else 0."""
        return self._version if isinstance(self._version, int) else self._version.result()

    def __repr__(self) -> str:
        return f"<phalanstery.Array {self.dtype} {self.shape}{' part' if self._whole else ''}>"

    def __getitem__(self, *_: object) -> NoReturn:
        raise TypeError("outside a task, the elements of a shared array are reached with get(), "
                        "set(), `with x.read() as a:` or `with x.write() as a:`")

    __setitem__ = __getitem__

    def __reduce__(self) -> NoReturn:
        raise TypeError("a shared array can go to a worker only among the arguments of a task")

    # The program's own accesses. Each waits for the tasks that were submitted before it.

    def read(self, *, recover: bool = False) -> Lease:
        """`with x.read() as a:` gives a read-only NumPy array.

        It raises the exception of a writer that has failed. With `recover` it instead gives
        whatever that has left.
        """
        return Lease(self, _core.READ | recover * _core.RECOVER)

    def write(self, *, recover: bool = False) -> Lease:
        """The same for changing the array. With `recover` that also clears a failure."""
        return Lease(self, _core.WRITE | recover * _core.RECOVER)

    def get(self) -> NDArray[Any]:
        """Returns a copy."""
        with self.read() as data:
            return data.copy()

    def set(self, data: ArrayLike) -> None:
        """Replaces all elements, as `a[...] = data` does. It clears a failure."""
        import numpy
        checked = numpy.asarray(data, self.dtype)
        numpy.broadcast_to(checked, self._known_shape(_core.RECOVER))
        with Lease(self, _core.OVERWRITE) as target:
            target[...] = checked

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a shared array is seen without a copy only in `with x.read() as a:`")
        return self.get() if dtype is None else self.get().astype(dtype, copy=False)

    def _known_shape(self, modifier: int = 0) -> tuple[int, ...]:
        if self.shape[:1] != (-1,):
            return self.shape
        with Lease(self, _core.READ | modifier) as data:
            return data.shape

    # Parts

    def split(self, count: int) -> list[Array]:
        """Returns bands of rows, as numpy.array_split() does but for empty ones.

        Tasks that write different parts run at the same time. A task on the whole is ordered with
        all of them. Asking for other parts later ends these.
        """
        shape = self._divisible(1, count)
        count = min(count, shape[0])
        if self._partition and self._partition[0] == (count,):
            return list(self._partition[1])
        least, more = divmod(shape[0], count)
        row_size = math.prod(shape[1:]) * self.dtype.itemsize
        lengths = [least + (band < more) for band in range(count)]
        ranges = b"".join(struct.pack("NN", (band * least + min(band, more)) * row_size,
                                      length * row_size) for band, length in enumerate(lengths))
        self.merge()
        return self._keep_parts((count,), _core.value_split(self._value, ranges),
                                [(length, *shape[1:]) for length in lengths])

    def tile(self, rows: int, columns: int) -> list[list[Array]]:
        """Like split(), for tiles of that many rows and columns. They are smaller at the edges."""
        shape = self._divisible(2, rows, columns)
        rows, columns = min(rows, shape[0]), min(columns, shape[1])
        across = -(-shape[1] // columns)
        if self._partition and self._partition[0] == (rows, columns):
            parts = self._partition[1]
        else:
            cell = math.prod(shape[2:]) * self.dtype.itemsize
            count = -(-shape[0] // rows) * across
            self.merge()
            values = _core.value_tile(self._value, shape[0], shape[1] * cell, rows, columns * cell,
                                      count)
            parts = self._keep_parts((rows, columns), values, [
                (min(rows, shape[0] - top), min(columns, shape[1] - left), *shape[2:])
                for top in range(0, shape[0], rows) for left in range(0, shape[1], columns)])
        return [parts[start:start + across] for start in range(0, len(parts), across)]

    def merge(self) -> None:
        """Ends the parts, after the tasks that have been submitted on them."""
        if self._partition:
            _core.value_merge(self._value)
            for part in self._partition[1]:
                part._has_ended = True
            self._partition = None

    def _divisible(self, dimensions: int, *numbers: int) -> tuple[int, ...]:
        if self._whole:
            raise ValueError("a part cannot be divided further; divide the whole array")
        if min(map(operator.index, numbers)) < 1:
            raise ValueError(f"cannot divide an array by {min(numbers)}")
        shape = self._known_shape()
        if len(shape) < dimensions or math.prod(shape) * self.dtype.itemsize == 0:
            raise ValueError(f"an array of the shape {shape} cannot be divided like this")
        return shape

    def _keep_parts(self, key: tuple[int, ...], values: list[_core.Handle],
                    shapes: list[tuple[int, ...]]) -> list[Array]:
        parts = [Array(self._session, value, self.dtype, shape, whole=self._value)
                 for value, shape in zip(values, shapes)]
        self._partition = key, parts
        return list(parts)


def is_writing(mode: int) -> bool:
    return mode & _core.OVERWRITE != _core.READ


def check_parts(uses: list[tuple[Array, int]]) -> None:
    """Refuses a task with these arrays and modes that the daemon would fail, with its outputs."""
    parts = [(array, mode) for array, mode in uses if array._whole]
    wholes = {(array._value, is_writing(mode)) for array, mode in uses} if parts else set()
    for part, mode in parts:
        if part._has_ended:
            raise ValueError("this part has ended, since its array was merged or divided anew")
        if (part._whole, True) in wholes or is_writing(mode) and (part._whole, False) in wholes:
            raise ValueError("a task that takes both an array and a part of it can only read them")


class Lease:
    """The program's turn on an array, for one `with` block.

    What outlives the block must not see the store any more. Views of the array get a private copy.
    But the variable after `as` always outlives it, and a copy for that would cost as much as the
    array is large. So if nothing else refers to the array, it is emptied, in such a way that using
    it is an error.
    """

    def __init__(self, array: Array, mode: int) -> None:
        self.array = array
        self.mode = mode
        self.writes = is_writing(mode)
        self.thread = 0

    def waits_for(self, other: Lease) -> bool:
        one, two = self.array, other.array
        return (self.writes or other.writes) and (one._value in (two._value, two._whole)
                                                  or one._whole is two._value)

    def __enter__(self) -> NDArray[Any]:
        array = self.array
        check_parts([(array, self.mode)])
        self.thread = threading.get_ident()
        if any(other.thread == self.thread and self.waits_for(other) for other in list(leases)):
            raise RuntimeError("this would wait for ever for a with block of the same thread; use "
                               "the variable after `as` there")
        self.buffer, grant = _core.acquire(array._value, self.mode)
        try:
            if _core.wait(grant, None) != _core.DONE:
                raise array._session.failures.exception(grant)
            # NumPy makes each view of `given` refer to `whole`, which so counts them.
            self.whole = as_ndarray(_core.buffer_view(self.buffer, self.writes), array.dtype,
                                    array.shape)
        except BaseException as error:
            _core.buffer_release(self.buffer, None, False)
            if isinstance(error, KeyboardInterrupt):
                array._session.interrupt()
            raise
        self.given = self.whole[...]
        self.counts = self.count_references()
        leases.append(self)
        return self.given

    def count_references(self) -> tuple[int, int, int]:
        return (sys.getrefcount(self.given), sys.getrefcount(self.whole),
                sys.getrefcount(self.whole.base))

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        import numpy
        leases.remove(self)
        only_variable = self.count_references() == (self.counts[0] + 1, *self.counts[1:])
        if only_variable:
            weakref.finalize(self.given, id, self.whole)  # in case that reference has the address
            self.given.__setstate__((1, (), numpy.dtype([(ENDED, f"S{len(ENDED)}")]), False,
                                     ENDED.encode()))
        del self.given, self.whole
        failure = None
        if self.writes and kind and kind is not GeneratorExit:
            failure = f"the program's own write to the array raised {kind.__name__}"
        _core.buffer_release(self.buffer, failure, not only_variable)


def checked_dtype(wanted: DTypeLike) -> numpy.dtype[Any]:
    import numpy
    dtype: numpy.dtype[Any] = numpy.dtype(wanted)
    if dtype.hasobject:
        raise TypeError("an array of Python objects cannot be shared, since they exist in this "
                        "process alone; give it a dtype such as float64, or pass it as it is")
    if dtype.subdtype or dtype.itemsize == 0:
        raise TypeError(f"a shared array cannot have the dtype {dtype}")
    return dtype


def name_of(dtype: numpy.dtype[Any]) -> str:
    """NumPy's name for a number, which is also the C++ header's tag, or else its description."""
    import numpy.lib.format
    if dtype.kind in "biufcmM" and dtype.isnative:
        return dtype.name
    return repr(numpy.lib.format.dtype_to_descr(dtype))  # type: ignore[no-untyped-call]


def create(session: Session, data: NDArray[Any] | None, dtype: numpy.dtype[Any],
           shape: tuple[int, ...], name: str | None) -> Array:
    tag = f"{name_of(dtype)}{_core.SHAPE_MARK}{','.join(map(str, shape))}"
    if len(tag.encode()) > _core.NAME_MAX:
        if name is not None:
            raise ValueError(f"a named array's dtype and shape must be described in at most "
                             f"{_core.NAME_MAX} bytes, unlike {tag}")
        tag = ""
    size = max(math.prod(shape), 0) * dtype.itemsize
    if size > sys.maxsize:
        raise ValueError(f"an array of the shape {shape} is too large")
    contents = None if data is None else data.reshape(-1).view("uint8")
    if name is None:
        return Array(session, session.create(contents, size, tag or None), dtype, shape)
    bound = _core.watch(session.connection, name, NEXT_VERSION)  # a later open could be too late
    try:
        value = session.create(contents, size, tag, name)
    except BaseException:
        _core.cancel(session.connection, (bound,), 0)
        raise
    _core.wait(bound, None)
    return Array(session, value, dtype, shape, version=number(_core.result_of(bound)))


def from_data(session: Session, data: ArrayLike, dtype: DTypeLike, name: str | None) -> Array:
    import numpy
    if isinstance(data, numpy.ma.MaskedArray):
        raise TypeError("a shared array has no mask; share the data and the mask as two arrays")
    contents = numpy.asarray(data, dtype, order="C")
    return create(session, contents, checked_dtype(contents.dtype), contents.shape, name)


def zeros(session: Session, shape: Any, dtype: DTypeLike, name: str | None) -> Array:
    lengths = tuple(map(operator.index, shape if hasattr(shape, "__iter__") else [shape]))
    is_flexible = lengths[:1] == (-1,)
    if min(lengths[is_flexible:], default=1) < is_flexible:
        raise ValueError(f"{lengths} is not a shape")
    return create(session, None, checked_dtype(dtype), lengths, name)


def dtype_named(text: str) -> numpy.dtype[Any] | None:
    """A tag such as "float" is some C program's, and need not mean what it does to NumPy."""
    import numpy.lib.format
    try:
        description = ast.literal_eval(text) if text[:1] in ("'", "[") else text
        dtype = checked_dtype(
            numpy.lib.format.descr_to_dtype(description))  # type: ignore[no-untyped-call]
    except (SyntaxError, TypeError, ValueError):
        return None
    return dtype if name_of(dtype) == text else None


def from_name(session: Session, name: str, dtype: DTypeLike) -> Array:
    value, tag, version = _core.value_open(session.connection, name)
    text, mark, lengths = tag.partition(_core.SHAPE_MARK)
    stored = dtype_named(text)
    wanted = stored if dtype is None else checked_dtype(dtype)
    if stored is not None and wanted != stored:
        raise TypeError(f"the array {name!r} has the dtype {stored}, not {wanted}")
    shape: tuple[int, ...] = (-1,)
    if mark and stored is not None:
        try:
            shape = tuple(map(int, lengths.split(","))) if lengths else ()
        except ValueError:
            raise ValueError(f"the value {name!r} has no valid shape in its tag {tag!r}") from None
    return Array(session, value, checked_dtype("uint8") if wanted is None else wanted, shape,
                 version=version)
