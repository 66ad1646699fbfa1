"""The files of the last release, from git's history."""
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "64170109e8de78f7f8ef6035f9583769f69cf34d"

ROOT = Path(__file__).resolve().parent.parent.parent
SKIP = 77  # for Automake


def git(*words):
    # The clone may belong to another user than the one who runs its tests.
    return subprocess.check_output(["git", "-c", f"safe.directory={ROOT}", "-C", ROOT, *words])


def unpack():
    """A temporary folder with the release's tree. In a full clone, this never skips."""
    if not (ROOT / ".git").exists() or git("rev-parse", "--is-shallow-repository") == b"true\n":
        print(f"SKIP: this needs the last release, {COMMIT:.7}, and so a full git clone")
        sys.exit(SKIP)
    folder = tempfile.TemporaryDirectory()
    subprocess.run(["tar", "-xm", "--no-same-owner", "-C", folder.name],
                   input=git("archive", COMMIT), check=True)
    return folder
