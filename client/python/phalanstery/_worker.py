"""The life of a worker: a host of the plugin "python", which runs one task at a time."""
from __future__ import annotations

import _signal  # type: ignore[import]  # `signal` takes 3 ms to import
import atexit
import functools
import marshal
import os
import pickle
import sys

from . import _host, _inputs, _messages, _namespace, _rebuild
from ._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

CANCEL_SIGNAL = _signal.SIGRTMIN + 1
FUNCTION_BUNDLE = 1  # the index of its access
IMPORT_WAIT = 0.02

own_pid = os.getpid()
initializer_due = False
initializer_error: BaseException | None = None


def interrupt(number: int, frame: FrameType | None) -> None:
    """Stops a task that has been canceled. A module that is half imported would break the next."""
    if not _host.must_stop():
        return
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    if not frame:
        raise KeyboardInterrupt("the task was canceled")
    import threading
    timer = threading.Timer(IMPORT_WAIT, _signal.pthread_kill, (threading.get_ident(), number))
    timer.daemon = True
    timer.start()


def pack_result(result: object) -> _messages.Parts:
    try:
        return _messages.pack(result)
    except Exception:
        from ._pickler import Pickler
    try:
        return _messages.pack(result, functools.partial(Pickler, needs=set(), by_name=True))
    except Exception as cause:
        raise pickle.PicklingError(f"the result, a {type(result).__qualname__}, cannot be sent "
                                   f"back ({type(cause).__name__}: {cause})") from cause


def pack_exception(error: BaseException) -> bytes:
    """Returns b"" if no form of it can be loaded again."""
    class WithoutInit:
        def __reduce__(self) -> Any:
            return _rebuild.exception, (type(error), error.args, vars(error))

    for form in error, WithoutInit():
        try:
            message = b"".join(pack_result(form))
            copy = _messages.unpack(message)
            if type(copy) is type(error) and (form is not error or str(copy) == str(error)):
                return message
        except Exception:
            pass
    return b""


def explain(error: BaseException) -> BaseException:
    if _inputs.has_read_only and type(error) is ValueError and "read-only" in str(error):
        error.add_note("A task may write a shared array only if its parameter is annotated "
                       "phalanstery.Write, or the argument is phalanstery.write(array).")
    why = isinstance(error, NameError) and _namespace.errors.get(error.name)
    if not why:
        return error
    clearer = pickle.PicklingError(why)
    clearer.__cause__ = error
    return clearer


def store_result(result: object) -> None:
    parts = pack_result(result)
    try:
        _host.store(parts)
    except OSError as cause:
        raise Error(cause.errno, f"the result of {_messages.size_of(parts)} bytes has no room in "
                                 "the store") from None


def store_failure(error: BaseException) -> bytes:
    """Stores the exception as the task's result, and returns the message of its job."""
    if os.getpid() != own_pid:  # the task has forked, and this is the child
        code = error.code if isinstance(error, SystemExit) else 1
        flush_streams()
        os._exit(code if isinstance(code, int) else int(code is not None))
    import traceback
    error = explain(error)
    _inputs.has_read_only = False
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    report = traceback.TracebackException(type(error), error, frames)
    summary = "".join(report.format_exception_only()).strip()
    try:
        _host.store(_messages.pack_failure("".join(report.format()), pack_exception(error)))
    except OSError:  # the store is full, and the summary must do
        pass
    traceback.clear_frames(error.__traceback__)  # or their views would have to be copied
    if error is initializer_error:
        summary = f"{_messages.INITIALIZER_FAILED}: {summary}"
    return summary.replace("\0", " ").encode(errors="backslashreplace")


def initialize() -> None:
    """The task's last accesses are the initializer's bundle, and then a value that locates it."""
    global initializer_due, initializer_error
    if initializer_error:
        raise initializer_error
    try:
        function, args = _namespace.load(*marshal.loads(_host.read(-1)))
        before = set(_rebuild.main_globals())
        function(*args)
    except BaseException as error:
        if not _host.must_stop():
            initializer_error = explain(error)
        raise initializer_error or error
    _namespace.from_initializer.update(_rebuild.main_globals().keys() - before)
    initializer_due = False


def call_any(number: int, form: int, body: Any) -> Any:
    if initializer_due:
        initialize()
    function: Any = _namespace.load(number, FUNCTION_BUNDLE) if number else None
    if form == _messages.GENERAL:
        bundle, place, _inputs.written = body
        if bundle:
            _namespace.load(*bundle)
        own, args, kwargs = _messages.unpack(
            _host.view(place, True) if isinstance(place, int) else place)
        result = (function if number else own)(*args, **kwargs)
        _inputs.has_read_only = False
        return result
    args, kwargs = body if form == _messages.KEYWORDS else (body, {})
    return function(*args, **kwargs)


def flush_streams() -> None:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (AttributeError, OSError, ValueError):  # there is none, or it is closed
        pass


def at_exit() -> None:
    atexit._run_exitfuncs()
    flush_streams()


def main(hosts: int, tasks_per_host: int, has_initializer: bool, socket: str) -> None:
    global initializer_due
    initializer_due = has_initializer
    names = _rebuild.main_globals()
    for name in [name for name in names if not name.startswith("__")]:
        del names[name]
    os.environ["PHALANSTERY_SOCKET"] = socket
    if sys.stdout:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[attr-defined]
    _signal.signal(CANCEL_SIGNAL, interrupt)
    # The host library removes this from the environment, but os.environ is a copy.
    os.putenv("PHALANSTERY_HOST", os.environ.pop("PHALANSTERY_HOST"))
    _host.serve(_namespace.functions, call_any, store_result, store_failure, at_exit, hosts,
                tasks_per_host, CANCEL_SIGNAL)
