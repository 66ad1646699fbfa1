"""A private daemon, which ends with the program however that ends.

`phalanstery with-daemon` runs it beside a shell that prints the socket's path and then reads from a
pipe. Only the program has the other end. None of these is the program's child.
"""
import errno
import os
import select
import subprocess

from . import _core
from ._errors import Error
from ._installation import COMMAND

SCRIPT = '''exec 3<&0
"$0" with-daemon --config "$1" -- /bin/sh -c 'echo "$PHALANSTERY_SOCKET"; read -r _' <&3 3<&- &'''
STOP_MS = 5000


def above_streams(fd: int) -> int:
    if fd > 2:
        return fd
    import fcntl
    try:
        return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(fd)


class PrivateDaemon:
    def __init__(self) -> None:
        here = os.path.dirname(os.path.realpath(__file__))
        command = os.path.join(os.path.dirname(__file__), COMMAND)
        stdin, self.lifeline = map(above_streams, os.pipe())
        self.output, stdout = map(above_streams, os.pipe())
        log = above_streams(_core.memory_file())
        try:
            try:
                subprocess.run(
                    ["/bin/sh", "-c", SCRIPT, command, os.path.join(here, "private.conf")],
                    stdin=stdin, stdout=stdout, stderr=log, start_new_session=True)
            finally:
                os.close(stdin)
                os.close(stdout)
            self.socket = os.fsdecode(os.read(self.output, 4096).removesuffix(b"\n"))
            if not self.socket:
                why = os.pread(log, 4096, 0).decode(errors="backslashreplace").strip()
                raise Error(errno.ECONNREFUSED, f"no private daemon would start: {why}")
        except BaseException:
            self.abandon()
            raise
        finally:
            os.close(log)

    def abandon(self) -> None:
        os.close(self.lifeline)
        os.close(self.output)

    def stop(self) -> None:
        """Waits until the daemon and its command have gone, and so have closed their output."""
        os.close(self.lifeline)
        ended = select.poll()
        ended.register(self.output)
        ended.poll(STOP_MS)
        os.close(self.output)
