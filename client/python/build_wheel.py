"""The backend with which pip builds a wheel: the package, with an installation inside it.

    phalanstery/_prefix/bin/   the daemon and the command
    phalanstery/_prefix/lib/   the two libraries, and the programs that run plugins

Each of those finds the others by a relative path. pip's setting `configure` is for more options.
"""
import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PREFIX = "phalanstery/_prefix"
TAG = f"cp311-abi3-{re.sub('[-.]', '_', sysconfig.get_platform())}"

METADATA = """\
Metadata-Version: 2.1
Name: phalanstery
Version: {version}
Summary: An executor that runs Python functions on all cores, with shared NumPy arrays
Requires-Python: >=3.11
Requires-Dist: cloudpickle>=2.2
Requires-Dist: numpy>=1.24
Provides-Extra: joblib
Requires-Dist: joblib>=1.2; extra == "joblib"
Provides-Extra: progress
Requires-Dist: tqdm; extra == "progress"
Description-Content-Type: text/markdown

{manual}"""


class UnsupportedOperation(Exception):
    pass


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("pip takes the tarball of `make dist` as it is")


def run(*words: str | Path, folder: Path) -> None:
    if subprocess.run(words, cwd=folder).returncode != 0:
        sys.exit(f"{words[0]} has failed; ./quickstart packages installs what it needs")


def install(build: Path, root: Path, options: list[str]) -> None:
    for tool in "autoreconf", "make", "patchelf":
        if not shutil.which(tool):
            sys.exit(f"{tool} is missing: run ./quickstart packages patchelf")
    if not (SOURCE / "configure").exists():
        run("autoreconf", "--install", folder=SOURCE)
    run(SOURCE / "configure", "--quiet", "--disable-dependency-tracking", "--disable-examples",
        "--without-mpi", "--without-opencl", "--without-cuda", f"--with-python={sys.executable}",
        f"--prefix=/{PREFIX}", "--with-pysitedir=/", *options, folder=build)
    run("make", "-s", f"-j{len(os.sched_getaffinity(0))}", folder=build)
    run("make", "-s", "LIBTOOLFLAGS=--silent", "install-strip", f"DESTDIR={root}", folder=build)


def gather(root: Path) -> dict[str, Path]:
    """A wheel has no links, so each library goes in under the name that is asked for."""
    patterns = ["phalanstery/*.py", "phalanstery/*.pyi", "phalanstery/*.so", "phalanstery/*.conf",
                "phalanstery/py.typed", f"{PREFIX}/bin/*", f"{PREFIX}/lib/*.so.[0-9]",
                f"{PREFIX}/lib/phalanstery/*"]
    files = {str(path.relative_to(root)): path.resolve()
             for pattern in patterns for path in sorted(root.glob(pattern))}
    for name, path in files.items():
        if name.endswith((".abi3.so", "bin/phalanstery")):
            libraries = os.path.relpath(root / PREFIX / "lib", path.parent)
            run("patchelf", "--set-rpath", f"$ORIGIN/{libraries}", path, folder=root)
    return files


def record_of(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(wheel_directory: str, config_settings: dict[str, str] | None = None,
                metadata_directory: str | None = None) -> str:
    version = re.findall(r"AC_INIT\(\[\w+\], \[(.*?)\]", (SOURCE / "configure.ac").read_text())[0]
    name, info = f"phalanstery-{version}-{TAG}.whl", f"phalanstery-{version}.dist-info"
    texts = {
        "METADATA": METADATA.format(version=version,
                                    manual=(SOURCE / "docs/python.md").read_text("utf-8")),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: phalanstery\nRoot-Is-Purelib: false\n"
                 f"Tag: {TAG}\n",
        "entry_points.txt": "[console_scripts]\nphalanstery = phalanstery.__main__:main\n",
    }
    with tempfile.TemporaryDirectory() as folder:
        build = Path(folder).resolve()
        install(build, build / "root", shlex.split((config_settings or {}).get("configure", "")))
        record = ""
        with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
            for member, path in gather(build / "root").items():
                wheel.write(path, member)
                record += record_of(member, path.read_bytes())
            for member, text in texts.items():
                wheel.writestr(f"{info}/{member}", text)
                record += record_of(f"{info}/{member}", text.encode())
            wheel.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return name
