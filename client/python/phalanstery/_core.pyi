"""The client's side of the C library. A call that fails raises phalanstery.Error."""
from typing import Any

from ._guards import Guard
from ._host import View
from ._owner import Owner, Target

PENDING: int
DONE: int
ERROR: int
CANCELED: int
READ: int
WRITE: int
OVERWRITE: int
MAYBE: int
RECOVER: int
INT: int
UINT: int
FLOAT: int
BOOL: int
TEXT: int
TRUSTED: int
CANCEL_FORCE: int
CANCEL_UNSTARTED: int
NAME_MAX: int
SHAPE_MARK: str


class Handle:
    """A connection, kernel, value, outcome or buffer."""


class Task:
    # The first three are None once the fourth is set, and `_value` also unless it calls Python.
    _outcome: Handle | None
    _value: Handle | None
    _owner: Owner | None
    _result: Any

    def _poll(self) -> int:
        """Returns the state of the outcome."""

    def _wait(self, timeout: float | None, /) -> int:
        """The same, once that is final or the time is up."""

    def _collect(self, timeout: float | None, /) -> bool:
        """Waits, takes a result that is in the outcome, and returns whether `_result` is set."""

    def _take_buffer(self) -> Handle | None:
        """Returns the buffer for reading `_value`, if _collect() has asked for one."""

    def _settle(self, result: Any, /) -> None:
        """Sets `_result`, unless it is set."""

    def _finish(self) -> None:
        """Takes the task out of unfinished()."""


def set_future_type(future_type: type[Task], /) -> None: ...
def unfinished() -> list[Any]: ...


def track(outcome: Handle, owner: Owner, /) -> Any:
    """Returns a future for the outcome."""


def submit(target: Target, args: bytes, after: tuple[Handle, ...], is_function: bool, /) -> Any:
    """Returns the job's future."""


def submit_plain(target: Target | None, args: tuple[Any, ...], kwargs: dict[str, Any], /) -> Any:
    """The same if the target's guards hold and the arguments are plain, and otherwise None."""


def check_guards(guards: tuple[Guard, ...] | None, /) -> bool: ...
def connect(socket: bytes = ..., /) -> Handle: ...
def flush(connection: Handle, /) -> None: ...
def memory_file() -> int: ...


def status(connection: Handle, /) -> tuple[str, int, int]:
    """Returns the socket's path, the number of workers and the capacity of the store."""


def plugin_load(connection: Handle, path: bytes, flags: int, /) -> None: ...
def plugin_start(connection: Handle, command: tuple[bytes, ...], /) -> None: ...
def plugin_unload(connection: Handle, name: str, /) -> None: ...
def kernel_find(connection: Handle, name: str, /) -> Handle: ...


def kernel_describe(connection: Handle, name: str, /) -> tuple[
        int, list[tuple[str, int, int, int, int]] | None,
        list[tuple[str, int, bool]] | None] | None:
    """Returns the size of the arguments, the fields and the operands; see _kernels.py."""


def wait(outcome: Handle, timeout: float | None, /) -> int: ...
def result_of(outcome: Handle, /) -> bytes: ...
def id_of(outcome: Handle, /) -> int: ...
def has_started(outcome: Handle, /) -> bool: ...
def cancel(sibling: Handle, outcomes: tuple[Handle, ...], flags: int, /) -> None: ...


def error_of(outcome: Handle, /) -> tuple[int, str, int, str]:
    """Returns the errno, the message, the origin and its kernel."""


def notify(outcome: Handle, item: object, /) -> None:
    """Has dispatch() return the item once the outcome is final."""


def dispatch(connection: Handle, nanoseconds: int, /) -> list[Any]: ...


def value_create(connection: Handle, data: Any, size: int, tag: str | None, name: str | None,
                 /) -> Handle:
    """The value has a copy of the buffer `data`, or for None `size` zeros."""


def value_open(connection: Handle, name: str, /) -> tuple[Handle, str, int]:
    """Also returns the type tag, and the version of the name."""


def value_unlink(connection: Handle, name: str, /) -> None: ...


def value_split(whole: Handle, ranges: bytes, /) -> list[Handle]:
    """`ranges` is an array of phl_range."""


def value_tile(whole: Handle, rows: int, row_size: int, tile_rows: int, tile_row_size: int,
               count: int, /) -> list[Handle]: ...


def value_merge(whole: Handle, /) -> None: ...
def publish(value: Handle, name: str, /) -> Handle: ...
def watch(connection: Handle, name: str, seen: int, /) -> Handle: ...


def acquire(value: Handle, mode: int, /) -> tuple[Handle, Handle]:
    """Returns a buffer and the outcome of its grant, for which the next three wait."""


def buffer_view(buffer: Handle, is_writable: bool, /) -> View: ...
def buffer_read(buffer: Handle, /) -> bytearray: ...
def buffer_write(buffer: Handle, parts: list[Any], /) -> None: ...


def buffer_release(buffer: Handle, failure: str | None, keeps_bytes: bool, /) -> None:
    """A view that is still in use gets a private copy of its bytes, or else zeros."""
