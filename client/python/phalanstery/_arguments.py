"""Pickles a task's arguments. Its arrays become accesses, and its futures dependencies."""
import collections
import functools
from typing import Any

from . import _core, _inputs, _mapped, _messages, _rebuild
from ._access import Marked, leaves
from ._array import Array, is_writing
from ._future import Future
from ._owner import Access
from ._pickler import Pickler


class Arguments:
    """The indexes of its accesses in the task begin at `first`."""

    def __init__(self, first: int, marks: list[Marked], shares_files: bool) -> None:
        self.first = first
        self.shares_files = shares_files
        self.arrays: list[tuple[Array, int]] = [(mark.array, mark.right) for mark in marks]
        self.places: dict[_core.Handle, int] = {}
        self.accesses: list[Access] = []
        self.after: list[_core.Handle] = []
        self.needs: set[str] = set()
        self.kept: list[Any] = []
        self.marks = list(marks)  # these, and those that the pickler has met
        self.annotated = {mark.array: mark.right for mark in marks}
        for mark in marks:
            self.use(mark.array._value, mark.right)

    def use(self, value: _core.Handle, mode: int) -> int:
        """A value that is used in two ways is read and written."""
        place = self.places.setdefault(value, len(self.accesses))
        if place == len(self.accesses):
            self.accesses.append((value, mode))
        elif self.accesses[place][1] != mode:
            self.accesses[place] = value, _core.WRITE
        return self.first + place

    def written(self) -> list[int]:
        return [self.first + place for place, (_, mode) in enumerate(self.accesses)
                if is_writing(mode)]

    def reduce_array(self, array: Array, mode: int) -> Any:
        dtype = array.dtype
        self.arrays.append((array, mode))
        return _inputs.shared_array, (self.use(array._value, mode),
                                      dtype if dtype.fields else dtype.str, array.shape)

    def reduce_future(self, future: Future[Any]) -> Any:
        outcome, value, owner = future._outcome, future._value, future._owner
        if not outcome or not owner or not (value or owner.decode):
            return _rebuild.same, (future._result,)
        self.after.append(outcome)
        self.needs |= owner.names
        if not value:
            return _inputs.other_result, (owner.decode, len(self.after) - 1)
        return _inputs.function_result, (self.use(value, _core.READ | _core.MAYBE),
                                         len(self.after) - 1)

    def pack(self, item: object) -> "_messages.Parts":
        """An annotation says that an array is overwritten only if the task gets it no other way."""
        overwritten = [mark.array for mark in self.marks if mark.right == _core.OVERWRITE]
        if not overwritten:
            return _messages.pack(item, functools.partial(ArgumentPickler, arguments=self))
        uses = collections.Counter(overwritten)
        parts = _messages.pack(item, functools.partial(CountingPickler, arguments=self, uses=uses))
        for array, count in uses.items():
            if count < 0:
                self.use(array._value, _core.READ)
        return parts


class ArgumentPickler(Pickler):
    def __init__(self, file: Any, *, arguments: Arguments, **options: Any) -> None:
        super().__init__(file, needs=arguments.needs, by_name=True, **options)
        self.arguments = arguments

    def reducer_override(self, item: Any) -> Any:
        kind = type(item)
        if item is _inputs.shared_array:  # finding that out would take a third of a submission
            return NotImplemented
        if kind is Array:
            return self.arguments.reduce_array(item, self.arguments.annotated.get(item, _core.READ))
        if kind is Marked:
            self.arguments.marks.append(item)
            return self.arguments.reduce_array(item.array, item.right)
        if kind is Future:
            return self.arguments.reduce_future(item)
        if self.arguments.shares_files and (reduced := _mapped.reduce(item)) is not NotImplemented:
            self.arguments.kept.append(item)
            return reduced
        return super().reducer_override(item)

    def reduce_inherited(self, item: Any) -> Any:
        self.arguments.kept.append(item)
        return super().reduce_inherited(item)


class CountingPickler(ArgumentPickler):
    """Subtracts one from `uses` for each time that it meets one of those arrays."""

    def __init__(self, file: Any, *, uses: collections.Counter[Array], **options: Any) -> None:
        super().__init__(file, **options)
        self.uses = uses
        self.containers: dict[int, Any] = {}

    def persistent_id(self, item: Any) -> None:
        """Unlike reducer_override(), this sees an object again. It does not see what is inside."""
        if isinstance(item, (list, tuple, dict)) and id(item) not in self.containers:
            self.containers[id(item)] = item
        else:
            self.uses.subtract(leaf for leaf in leaves(item)
                               if type(leaf) is Array and leaf in self.uses)
