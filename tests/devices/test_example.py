"""The example's program, and its plugins on a machine without their device."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("PHL_TEST_BUILDDIR", ".")).resolve()
EXAMPLE = BUILD / "examples/devices"


def needs(plugin):
    return unittest.skipUnless((EXAMPLE / f".libs/{plugin}.so").exists(), f"{plugin} is not built")


class Devices(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = scratch.name

    def devices(self, *words, **variables):
        """The exit status, the output and the complaints of the program and its daemon."""
        environment = {**os.environ, "OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": self.folder,
                       "POCL_DEVICES": "pthread", "CUDA_VISIBLE_DEVICES": "-1", **variables}
        # As in opencl.c: LLVM replaces the signal stack of ASan.
        environment["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":use_sigaltstack=0"
        leaks = Path(__file__).resolve().with_name("leaks.supp")
        environment["LSAN_OPTIONS"] = f"print_suppressions=0:suppressions='{leaks}'"
        command = [BUILD / "client/cli/phalanstery", "with-daemon", "--", EXAMPLE / "devices"]
        result = subprocess.run([*command, *words], env=environment, cwd=self.folder, text=True,
                                capture_output=True, timeout=120)
        return result.returncode, result.stdout, result.stderr

    def assert_fails(self, result, status, cause):
        self.assertEqual(result[:2], (status, ""), result[2])
        left_behind = r"(phalansteryd: process \d+ (went away|never saw).*\n)*"  # when it gives up
        self.assertRegex(result[2], rf"\Adevices: .*{cause}.*\n{left_behind}\Z")

    @needs("opencl")
    def test_the_device_and_the_cpu_make_fibonacci_numbers(self):
        x = y = sum(i % 10 for i in range(1005))
        for _ in range(12):
            y += x
            x += y
        self.assertEqual(self.devices("opencl", "1005"),
                         (0, f"1005 floats with the sum {x}, as on the CPU alone\n", ""))

    @needs("opencl")
    def test_without_an_opencl_driver_the_error_says_so(self):
        self.assert_fails(self.devices("opencl", "8", OCL_ICD_VENDORS=self.folder), 1,
                          "there is no OpenCL device: install a driver")

    @needs("cuda")
    def test_without_a_gpu_the_error_says_so(self):
        self.assert_fails(self.devices("cuda", "8"), 1,
                          r"there is no usable CUDA device: \w.* \(cudaError\w+\)")

    def test_bad_usage(self):
        self.assert_fails(self.devices("abacus", "8"), 2, "usage")
        self.assert_fails(self.devices("opencl", "-1"), 2, "COUNT")


if __name__ == "__main__":
    unittest.main(verbosity=2)
