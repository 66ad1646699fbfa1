"""A pseudo-terminal with a program in its foreground."""
import fcntl
import os
import re
import struct
import termios


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, case, *words, rows=24, columns=100, **options):
        self.case = case
        self.keyboard, far = os.openpty()
        case.addCleanup(os.close, self.keyboard)
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.modes_at_first = self.modes()
        self.process = case.start(*words, **{"stdin": far, "stdout": far, "stderr": far, **options},
                                  start_new_session=True, preexec_fn=take_terminal)
        os.close(far)
        self.unread = b""

    def modes(self):
        return termios.tcgetattr(self.keyboard)

    def type(self, keys):
        os.write(self.keyboard, keys)

    def read_more(self):
        self.case.await_readable(self.keyboard)
        try:
            more = os.read(self.keyboard, 65536)
        except OSError:  # the program has closed it
            more = b""
        self.unread += more
        return more

    def expect(self, pattern):
        """Returns what the program has written up to the end of the first match."""
        while not (match := re.search(pattern, self.unread)):
            self.case.assertTrue(self.read_more(), self.unread)
        text, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return text

    def finish(self, code=0):
        while self.read_more():
            pass
        self.case.finish(self.process, code)
        return self.unread.decode()
