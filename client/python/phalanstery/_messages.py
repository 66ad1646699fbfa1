"""How objects travel. The first byte of a message tells its form:

    0      a pickle and its large buffers: their number, their sizes, and each at a multiple of 64
    1      a failure, in marshal's format: its traceback, and the pickle of its exception
    other  a plain object in marshal's format (binding/message.h)

A message is written as a list of parts, so that an array's bytes are copied once.
"""
from __future__ import annotations

import io
import marshal
import pickle
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Parts = list[bytes | memoryview]

PICKLED, FAILURE = 0, 1
ALIGNMENT = 64
IN_BAND_MOST = 16 << 10
INITIALIZER_FAILED = "the executor's initializer failed"  # begins the error of such a job

# A task's arguments begin with a `struct call_header`. These are its forms.
HEADER = struct.Struct("II")
POSITIONAL, KEYWORDS, GENERAL = range(3)


def pack(item: object, make_pickler: Callable[..., pickle.Pickler] = pickle.Pickler) -> Parts:
    file = io.BytesIO()
    buffers: list[memoryview] = []

    def keep_in_band(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes <= IN_BAND_MOST:
            return True
        buffers.append(buffer.raw())
        return False

    make_pickler(file, protocol=5, buffer_callback=keep_in_band).dump(item)
    pickled = file.getvalue()
    parts: Parts = [struct.pack(f"<BI{len(buffers) + 1}Q", PICKLED, len(buffers) + 1,
                                len(pickled), *map(len, buffers)), pickled]
    end = size_of(parts)
    for buffer in buffers:
        parts += bytes(-end % ALIGNMENT), buffer
        end += -end % ALIGNMENT + len(buffer)
    return parts


def size_of(parts: Parts) -> int:
    return sum(map(len, parts))


def unpack(message: Any, loads: Callable[..., Any] = pickle.loads) -> Any:
    """Large arrays in the object use the memory of `message`, which is any buffer."""
    whole = memoryview(message)
    if whole[0] != PICKLED:
        return marshal.loads(whole)
    count = int.from_bytes(whole[1:5], "little")
    start = 5 + 8 * count
    pieces = []
    for size in struct.unpack_from(f"<{count}Q", whole, 5):
        pieces.append(whole[start:start + size])
        start += size + -(start + size) % ALIGNMENT
    return loads(pieces[0], buffers=pieces[1:])


def pack_failure(traceback: str, exception: bytes) -> Parts:
    return [bytes([FAILURE]), marshal.dumps((traceback, exception))]


def unpack_failure(message: bytearray) -> tuple[str, bytes] | None:
    return marshal.loads(message[1:]) if message and message[0] == FAILURE else None
