"""`python -m phalanstery` is the command that came with this package."""
import os
import signal
import sys

from ._installation import COMMAND


def main() -> None:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them, and that is inherited
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), COMMAND), ["phalanstery", *sys.argv[1:]])


if __name__ == "__main__":
    main()
