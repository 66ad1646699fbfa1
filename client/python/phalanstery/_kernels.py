"""Calls of compiled kernels, by the fields and operands that they declare."""
import errno
import math
import operator
import struct
from typing import Any, NamedTuple

from . import _core, _inputs
from ._access import Marked
from ._array import Array, check_parts
from ._errors import Error
from ._future import Future
from ._owner import Owner, Pool, Target
from ._session import Session


class Field(NamedTuple):
    name: str
    offset: int
    type: int
    size: int  # of one element
    length: int  # 0 unless it is an array

    def encode_one(self, item: Any) -> bytes:
        if self.type == _core.TEXT:
            text = item.encode() if isinstance(item, str) else bytes(memoryview(item))
            if len(text) >= self.size or 0 in text:
                raise ValueError(f"it takes up to {self.size - 1} bytes, none of them zero")
            return text
        if self.type == _core.FLOAT:
            return struct.pack("=f" if self.size == 4 else "=d", math.ldexp(item, 0))  # no strings
        if self.type == _core.BOOL:
            if item not in (False, True):
                raise ValueError("it takes True or False")
            return bytes([bool(item)])
        code = {1: "b", 2: "h", 4: "i", 8: "q"}[self.size]
        return struct.pack(f"={code if self.type == _core.INT else code.upper()}",
                           operator.index(item))

    def encode(self, item: Any) -> bytes:
        if not self.length:
            return self.encode_one(item)
        if len(item) > self.length:
            raise ValueError(f"it takes up to {self.length} elements")
        return b"".join(map(self.encode_one, item))


class Operand(NamedTuple):
    name: str
    right: int
    is_repeated: bool


class Kernel:
    def __init__(self, session: Session, name: str) -> None:
        with session.loading:
            self.handle = _core.kernel_find(session.connection, name)
            description = _core.kernel_describe(session.connection, name)
        if not description:
            raise Error(errno.ENOENT, f"the kernel {name} has just been unloaded")
        self.args_size, fields, operands = description
        self.fields = {each[0]: Field(*each) for each in fields or ()}
        self.operands = None if operands is None else [Operand(*each) for each in operands]
        self.session = session
        self.name = name

    def encode(self, kwargs: dict[str, Any]) -> bytes:
        """Fields that are not given are zero."""
        args = bytearray(self.args_size)
        for name, item in kwargs.items():
            field = self.fields.get(name)
            if not field:
                raise TypeError(f"{self.name} has no field {name!r}; it has "
                                f"{', '.join(self.fields) or 'none'}")
            try:
                data = field.encode(item)
            except (OverflowError, TypeError, ValueError, struct.error) as cause:
                kind = TypeError if isinstance(cause, TypeError) else ValueError
                raise kind(f"the field {name} of {self.name} cannot be {item!r}: {cause}") from None
            args[field.offset:field.offset + len(data)] = data
        return bytes(args)

    def match(self, given: list[Any], kwargs: dict[str, Any]) -> list[tuple[Any, int | None]]:
        """Pairs the arrays with their operands' rights. Takes those by name out of `kwargs`."""
        if self.operands is None:
            return [(item, None) for item in given]
        named = {each.name: kwargs.pop(each.name) for each in self.operands
                 if each.name in kwargs and each.name not in self.fields}
        spare = len(given) - sum(not each.is_repeated and each.name not in named
                                 for each in self.operands)
        pairs: list[tuple[Any, int | None]] = []
        for operand in self.operands:
            if operand.name in named:
                items = named[operand.name] if operand.is_repeated else [named[operand.name]]
            else:
                count = max(spare, 0) if operand.is_repeated else 1
                items, given = given[:count], given[count:]
            pairs += [(item, operand.right) for item in items]
        if given or spare < 0:
            names = ", ".join("*" * each.is_repeated + each.name for each in self.operands)
            raise TypeError(f"{self.name} takes the arrays ({names})")
        return pairs

    def use(self, item: Any, right: int | None) -> tuple[Array, int]:
        if isinstance(item, Marked):
            return item.array, item.right
        if not isinstance(item, Array):
            raise TypeError(f"{self.name} takes shared arrays, and its fields by keyword; it "
                            f"cannot take a {type(item).__name__} as an array")
        return item, right or _core.READ

    def submit(self, pool: Pool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Future[Any]:
        arrays = [item for item in args if not isinstance(item, Future)]
        after = [item._outcome for item in args if isinstance(item, Future)]
        uses = [self.use(*pair) for pair in self.match(arrays, kwargs)]
        check_parts(uses)
        target = Target(self.handle, 0, b"", tuple((array._value, mode) for array, mode in uses),
                        Owner(self.session, pool, _inputs.bytes_or_none))
        future: Future[Any] = _core.submit(target, self.encode(kwargs), tuple(filter(None, after)),
                                           False)
        return future
