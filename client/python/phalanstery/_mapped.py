"""Lets a worker map the file that an array lies in, so that what it writes there is not lost.

That is a numpy.memmap, or an array in a SharedMemory or in an array of multiprocessing.
"""
import contextlib
import functools
import mmap
import os
import sys
import weakref
from typing import Any

from . import _inheritance, _rebuild

places: weakref.WeakKeyDictionary[mmap.mmap, Any] = weakref.WeakKeyDictionary()


def address_of(memory: Any) -> int:
    address: int = sys.modules["numpy"].frombuffer(memory, "uint8").__array_interface__["data"][0]
    return address


def descriptor_of(path: bytes, inode: int) -> int | None:
    """An mmap object keeps its file open, but does not tell where.

    On Btrfs and overlayfs, fstat() may give other numbers than the list of mappings does.
    """
    found = []
    for fd in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if os.readlink(b"/proc/self/fd/%d" % fd).replace(b"\n", b"\\012") == path:
                found.append((os.fstat(fd).st_ino != inode, fd))
    return min(found)[1] if found else None


def find_place(memory: mmap.mmap) -> Any:
    """Returns the last arguments of _rebuild.mapping(), or None if a copy will do."""
    address = address_of(memory)
    with open("/proc/self/maps", "rb") as lines:
        for line in lines:
            span, rights, offset, _, inode, *path = line.removesuffix(b"\n").split(None, 5)
            start, end = (int(each, 16) for each in span.split(b"-"))
            if start <= address < end:
                break
    if b"s" not in rights:
        return None
    fd = descriptor_of(b"".join(path), int(inode))
    if fd is None:
        if b"w" in rights:
            raise TypeError("an array in memory that has no file cannot be shared with workers")
        return None
    descriptor = _inheritance.Descriptor(fd)
    descriptor.access = os.O_RDWR if b"w" in rights else os.O_RDONLY
    return descriptor, int(offset, 16) + address - start, b"w" in rights


def place_of(memory: mmap.mmap) -> Any:
    if memory not in places:
        places[memory] = find_place(memory)
    return places[memory]


def memory_of(item: Any) -> Any:
    while True:
        inner = item.obj if type(item) is memoryview else getattr(item, "base", None)
        if inner is None:
            return item
        item = inner


def reduce(item: Any) -> Any:
    """Returns NotImplemented for all else."""
    kind, numpy = type(item), sys.modules.get("numpy")
    if not numpy or kind is not numpy.ndarray and kind is not numpy.memmap:
        return NotImplemented
    memory = memory_of(item)
    if type(memory) is mmap.mmap and (place := place_of(memory)):
        make = functools.partial(_rebuild.mapping, len(memory), *place)
    elif _inheritance.is_multiprocessings(memory):
        make = functools.partial(_rebuild.same, memory)
    else:
        return NotImplemented
    offset = item.__array_interface__["data"][0] - address_of(memory)
    attributes = {name: getattr(item, name) for name in ("filename", "offset", "mode")
                  if kind is numpy.memmap}
    return _rebuild.array_in, (make, kind, item.shape, item.dtype, offset, item.strides,
                               item.flags.writeable, attributes)
