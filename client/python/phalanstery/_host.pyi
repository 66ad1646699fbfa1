"""The worker's side of the C library. An index counts the accesses of the running task."""
from collections.abc import Callable
from typing import Any, NoReturn


class View:
    """A Python buffer on the bytes of one access."""

    size: int
    rows: int
    stride: int


def serve(known_functions: dict[int, Any], call_any: Callable[[int, int, Any], Any],
          store_result: Callable[[object], None], store_failure: Callable[[BaseException], bytes],
          at_exit: Callable[[], None], hosts: int, jobs_per_host: int, cancel_signal: int,
          /) -> NoReturn:
    """Runs tasks. It calls a known function with plain arguments and results by itself."""


def view(index: int, is_writable: bool, /) -> View: ...
def read(index: int, /) -> bytearray: ...


def must_stop() -> bool:
    """Whether a task is running that has been canceled."""


def dependency(index: int, /) -> bytes:
    """Returns the result in the outcome of one of the task's dependencies."""


def store(parts: list[Any], /) -> None:
    """Puts the buffers, end to end, into the task's value for its result."""
