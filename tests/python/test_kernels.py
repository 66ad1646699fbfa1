"""Compiled kernels, called by name."""
import errno
import struct

import numpy as np
from pools import CLI, PLUGIN, Pools, main, phalanstery as phl


def add(x: phl.Write, number):
    x += number


class Kernels(Pools):
    def setUp(self):
        super().setUp()
        self.pool.load(PLUGIN)

    def test_they_take_turns_with_functions_on_the_same_arrays(self):
        x, expected = self.pool.zeros((4, 6)), np.zeros((4, 6))
        tile = x.tile(2, 3)[1][1]
        for i in range(40):
            self.pool.submit(add, x, i)
            self.pool.submit("compiled.scale", tile, factor=0.5)
            self.pool.submit("compiled.scale", x=x, factor=-1)
            expected += i
            expected[2:, 3:] *= 0.5
            expected *= -1
        self.assertEqual(x.get().tolist(), expected.tolist())

    def test_fields_are_keywords_and_the_result_is_bytes(self):
        result = self.pool.submit("compiled.echo", small=-3, flag=True, list=[1, 65535],
                                  ratio=0.5, text="é")
        self.assertEqual(self.call(struct.unpack, "b?3Hf4s", result),
                         (-3, True, 1, 65535, 0, 0.5, "é".encode() + bytes(2)))
        self.assertEqual(self.call("compiled.echo"), bytes(16))
        self.assertIsNone(self.call("std.sleep", ms=0))

    def test_a_bad_call_names_its_cause(self):
        x = self.pool.zeros(1)
        for args, kwargs, kind, cause in (
                (["echo"], {"large": 1}, TypeError, "no field 'large'; it has small, flag"),
                (["echo"], {"small": 128}, ValueError, "small .* 128"),
                (["echo"], {"small": 1.5}, TypeError, "small"),
                (["echo"], {"flag": 2}, ValueError, "True or False"),
                (["echo"], {"list": [0] * 4}, ValueError, "3 elements"),
                (["echo"], {"text": "long"}, ValueError, "3 bytes"),
                (["echo"], {"ratio": "1"}, TypeError, "ratio"),
                (["scale"], {}, TypeError, r"takes the arrays \(x\)"),
                (["scale", x, x], {}, TypeError, r"takes the arrays \(x\)"),
                (["scale", np.zeros(1)], {}, TypeError, "ndarray"),
                (["scale", self.pool.zeros(2, "int32")], {}, phl.Error, "float64.*int32"),
                (["nothing"], {}, phl.Error, "compiled.nothing")):
            with self.assertRaisesRegex(kind, cause):
                self.call(f"compiled.{args[0]}", *args[1:], **kwargs)

    def test_a_kernel_decides_the_length_of_a_flexible_array(self):
        inputs = [self.pool.array([float(i)]) for i in range(3)]
        out, fixed = self.pool.zeros(-1), self.pool.zeros(2)
        self.assertEqual(out.get().shape, (0,))
        self.pool.submit("compiled.firsts", *inputs, out)
        self.assertEqual(self.call(np.ndarray.tolist, out), [0, 1, 2])
        self.pool.submit("compiled.firsts", out=fixed, **{"in": inputs})
        self.assertRaisesRegex(ValueError, r"24 bytes.*\(2,\)", fixed.get)

    def test_its_error_reaches_a_function_with_its_origin(self):
        x = self.pool.zeros(1)
        spoiler = self.pool.submit("compiled.spoil", phl.write(x))
        error = self.pool.submit(np.sum, x).exception()
        self.assertEqual((error.errno, error.strerror, error.kernel, error.origin),
                         (errno.EDOM, "spoiled on purpose", "compiled.spoil",
                          spoiler.exception().origin))
        self.assertRaises(ZeroDivisionError, self.call, "compiled.echo",
                          self.pool.submit(divmod, 1, 0))

    def test_a_value_of_another_program_opens_as_bytes_or_as_it_is_told(self):
        self.succeed(CLI, "run", "std.append", "text=abcd", "--write", "notes")
        self.assertEqual(self.pool.open("notes").get().tobytes(), b"abcd")
        self.assertEqual(self.pool.open("notes", ">u2").split(2)[1].get().tolist(), [0x6364])


if __name__ == "__main__":
    main()
