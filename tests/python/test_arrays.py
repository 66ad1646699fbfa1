"""Shared arrays: their kinds, rights, parts and names, and views that outlive an access."""
import os
import sys

import numpy as np
from numpy.testing import assert_array_equal
from pools import Pools, main, phalanstery as phl

kept = []


def fill(x: phl.Write, number) -> None:
    x[...] = number


def fill_all(number, first: "phl.Write | None", *more: phl.Overwrite, others: list[phl.Write] = ()):
    for x in first, *more, *others:
        x[...] = number


class Filler:
    def __call__(self, x: phl.Write):
        x[...] = 8


def keep(x):
    kept.append(x[1:])


def owner_of(x):
    while isinstance(x, np.ndarray) or isinstance(x, memoryview):
        x = x.base if isinstance(x, np.ndarray) else x.obj
    return type(x).__name__


class Arrays(Pools):
    def test_each_dtype_and_shape_is_kept_also_under_a_name(self):
        record = np.dtype([("a", "<i2"), ("b", ">f8", (2,))], align=True)
        for data in (np.arange(24.).reshape(2, 3, 4), np.arange(6).reshape(2, 3).T, np.float32(5),
                     np.zeros((0, 3), bool), np.array(["ab", "c"]), np.ones(3, record),
                     np.arange(3, dtype=">i4"), np.array(["2020-01-02"], "M8[D]")):
            x = self.pool.array(data, name="kinds")
            for array in x, self.pool.open("kinds"):
                for found in array.get(), np.asarray(array), self.call(np.copy, array):
                    self.assertEqual((found.dtype, found.shape), (data.dtype, data.shape))
                    assert_array_equal(found, data)
            self.pool.unlink("kinds")

    def test_bad_arrays_are_refused(self):
        for make, kind, cause in (
                (lambda: self.pool.array([object()]), TypeError, "Python objects"),
                (lambda: self.pool.zeros(1, [("a", object)]), TypeError, "Python objects"),
                (lambda: self.pool.array(np.ma.masked_all(2)), TypeError, "mask"),
                (lambda: self.pool.zeros((2, -1)), ValueError, "not a shape"),
                (lambda: self.pool.zeros(1 << 44), phl.Error, "store"),
                (lambda: self.pool.zeros(1 << 70), ValueError, "too large"),
                (lambda: self.pool.open("nothing"), phl.Error, "nothing"),
                (lambda: self.pool.zeros(4).split(0), ValueError, "by 0"),
                (lambda: self.pool.zeros(4).tile(2, 2), ValueError, "shape"),
                (lambda: self.pool.zeros(4).split(2)[0].split(2), ValueError, "whole"),
                (lambda: self.pool.submit(fill, np.zeros(2), 1), TypeError, "its own copy"),
                (lambda: self.pool.zeros(4)[0], TypeError, r"get\(\)"),
                (lambda: phl.write([1]), TypeError, "its own copy"),
                (lambda: phl.write(np.zeros(2)), TypeError, "its own copy")):
            self.assertRaisesRegex(kind, cause, make)

    def test_a_task_writes_only_if_its_function_or_the_call_says_so(self):
        x, y, z = (self.pool.zeros(3) for _ in range(3))
        self.assertIn("phalanstery.Write", *self.pool.submit(np.copyto, x, 1).exception().__notes__)
        self.assertRaises(ValueError, self.call, lambda x: x.setflags(write=True), x)
        self.pool.submit(np.copyto, phl.write(x), 1)
        self.assertEqual(self.call(np.sum, x), 3)
        self.pool.submit(fill, number=2, x=x)
        self.assertEqual(self.call(lambda: x.sum()), 6)
        self.pool.submit(fill_all, 3, x, y, others=[z])
        self.assertEqual(self.call(np.sum, [x, y, z]), 27)
        self.pool.submit(Filler(), x)
        self.pool.submit(np.add, x, x, out=phl.write(x))
        self.pool.map(fill, [y, z], [4, 5], chunksize=2)
        self.assertEqual([each.get()[0] for each in (x, y, z)], [16, 4, 5])

    def test_no_array_is_copied_into_a_pickle(self):
        data = np.arange(100_000.)
        self.assertEqual(self.call(owner_of, self.pool.array(data)), "View")
        self.assertEqual(self.call(owner_of, data), "View")
        changed = self.call(lambda x: np.negative(x, out=x), data)
        assert_array_equal(changed, -data)
        self.assertTrue(changed.flags.writeable and data[1] == 1)
        assert_array_equal(self.call(np.transpose, data.reshape(100, -1).T), data.reshape(100, -1))

    def test_parts_are_written_at_the_same_time(self):
        x = self.pool.zeros((5, 2))
        gates = self.gate("a"), self.gate("b")
        for number, part in enumerate(x.split(2)):
            self.pool.submit(lambda x, gate, n: fill(x, gate(n)), phl.write(part), gates[number],
                             number + 1)
        with gates[0].reached(), gates[1].reached():
            pass
        self.assertEqual(x.get()[:, 0].tolist(), [1, 1, 1, 2, 2])
        self.assertEqual([part.shape for part in x.split(9)], [(1, 2)] * 5)

    def test_tiles_cover_the_array_and_end_with_the_next_partition(self):
        data = np.arange(5 * 7 * 2).reshape(5, 7, 2)
        x = self.pool.array(data)
        tiles = x.tile(2, 3)
        for i, band in enumerate(tiles):
            for j, tile in enumerate(band):
                expected = data[2 * i:2 * i + 2, 3 * j:3 * j + 3]
                assert_array_equal(self.call(np.copy, tile), expected)
                self.pool.submit(np.negative, tile, out=phl.write(tile))
                assert_array_equal(tile.get(), -expected)
        self.assertEqual(x.tile(2, 3), tiles)
        assert_array_equal(x.split(2)[1].get(), -data[3:])
        self.assertRaisesRegex(ValueError, "part has ended", self.pool.submit, np.sum, tiles[0][0])
        self.assertRaisesRegex(ValueError, "part has ended", tiles[0][0].get)

    def test_a_task_can_only_read_an_array_together_with_its_part(self):
        x = self.pool.array([1, 2])
        first, _ = x.split(2)
        for args in (x, phl.write(first)), (phl.write(x), first):
            self.assertRaisesRegex(ValueError, "only read", self.pool.submit, np.add, *args)
        self.pool.submit(lambda parts: [fill(part, 3) for part in parts], phl.write(x.split(2)))
        self.assertEqual(self.call(np.add, x, first).tolist(), [6, 6])

    def test_a_thread_does_not_wait_for_its_own_block(self):
        x = self.pool.zeros(2)
        first, second = x.split(2)
        for outer, inner in (x.write(), x.get), (x.read(), first.write().__enter__), (
                first.write(), x.get):
            with outer:
                self.assertRaisesRegex(RuntimeError, "same thread", inner)
        with first.write() as a, second.read() as b, second.read() as c:
            a[:] = b + c + 1
        self.assertEqual(x.get().tolist(), [1, 0])

    def test_an_array_knows_the_version_of_its_name(self):
        x, y = self.pool.zeros(1, name="versioned"), self.pool.zeros(1)
        self.assertEqual((x.version, y.version), (self.pool.open("versioned").version, 0))
        newer = self.pool.watch("versioned", x.version)
        self.pool.publish(y, "versioned")
        self.assertGreater(y.version, x.version)
        self.assertEqual(newer.result(), y.version)

    def test_the_programs_own_access_takes_its_turn(self):
        x, gate = self.pool.zeros(2), self.gate()
        self.pool.submit(fill, x, self.pool.submit(gate, 1))
        gate.open()
        with x.write() as a:
            later = self.pool.submit(np.sum, x)
            a += 2
        self.assertEqual(later.result(), 6)
        with x.read() as a:
            self.assertFalse(a.flags.writeable)
        with self.assertRaises(KeyError), x.write() as a:
            a[0] = 9
            raise KeyError
        self.assertRaisesRegex(phl.Error, "own write .* KeyError", x.get)
        with x.read(recover=True) as a:
            self.assertEqual(a.tolist(), [9, 3])
        self.assertRaises(ValueError, x.set, [1, 2, 3])
        x.set(4)
        self.pool.shutdown()
        self.assertEqual(x.get().tolist(), [4, 4])

    def reuse_the_store(self, size):
        """Returns arrays that have the bytes of those that were just freed."""
        return [self.pool.array(np.full(size, 7.)) for _ in range(20)]

    def test_a_view_that_outlives_its_block_never_reaches_the_store(self):
        for size in 4, 1 << 19:
            x = self.pool.array(np.ones(size))
            with x.write() as a:
                view = a[1:]
            with x.write() as b:
                address = memoryview(b)
            with x.write() as c:
                pass
            view[0] = address[2] = 5
            self.assertEqual(x.get().sum(), size)
            del x
            others = self.reuse_the_store(size)
            self.assertEqual((a[:4].tolist(), b[:4].tolist()), ([1, 5, 1, 1], [1, 1, 5, 1]))
            a[:] = b[:] = 0
            self.assertEqual({each.get().min() for each in others}, {7})
            for use in np.sum, sum, len:
                self.assertRaises(TypeError, lambda: use(c) + 1)
            self.assertIn("with block has ended", repr(c))

    def test_a_view_that_a_worker_keeps_never_reaches_the_store(self):
        pool = self.executor(1)
        x = pool.array(np.ones((4, 4)))
        pool.submit(keep, phl.write(x.tile(2, 2)[0][1]))
        pool.submit(keep, x)
        pool.submit(fill, x, 2).result()
        del x
        others = self.reuse_the_store(16)
        self.assertEqual(pool.submit(lambda: [each.sum() for each in kept]).result(), [2, 12])
        pool.submit(lambda: kept[0].fill(0)).result()
        self.assertEqual({each.get().min() for each in others}, {7})

    def test_a_forked_child_gets_a_copy_of_each_view(self):
        def sum_in_child(a):
            child = os.fork()
            if child == 0:
                total = int(a.sum())
                a[:] = 0
                os._exit(total)
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

        x = self.pool.array(np.ones(9))
        with x.write() as a:
            self.assertEqual(sum_in_child(a), 9)
        self.assertEqual(self.call(sum_in_child, phl.write(x)), 9)
        self.assertEqual(x.get().sum(), 9)

    def test_another_process_opens_and_watches_names(self):
        self.pool.array([[1, 2, 3]], "int16", name="given")
        self.assertRaisesRegex(phl.Error, "given", self.pool.zeros, 1, name="given")
        self.assertRaisesRegex(TypeError, "int16", self.pool.open, "given", float)
        watcher = self.program('''
            with phl.Executor() as pool:
                x = pool.open("given")
                with x.write() as a:
                    a *= 2
                pool.watch("never")
                newer = pool.watch("given", x.version)
                print(flush=True)
                print(newer.result(), pool.open("given").get().tolist())
            ''')
        self.read_line(watcher.stdout)
        self.assertEqual(self.pool.open("given").get().tolist(), [[2, 4, 6]])
        frame = self.pool.zeros(2)
        self.pool.submit(fill, frame, 1)
        version = self.pool.publish(frame, "given").result()
        self.assertEqual(self.finish(watcher), (f"{version} [1.0, 1.0]\n", ""))


class SmallStore(Pools):
    options = "--workers=2", "--limit=store=32M"

    def test_large_arguments_wait_for_room(self):
        data = np.ones(1 << 18)
        self.assertEqual(sum(self.pool.map(np.sum, [data] * 100)), 100 * len(data))

    def drop_large_results(self):
        tasks = [self.pool.submit(bytes, 8 << 20) for _ in range(2)]
        for task in tasks:
            phl._core.wait(task._outcome, None)  # the future itself would notice that it is done

    def test_results_of_dropped_futures_make_room_for_an_array(self):
        self.drop_large_results()
        self.assertEqual(self.pool.zeros(20 << 20, "uint8").shape, (20 << 20,))

    def test_results_of_dropped_futures_go_during_a_wait(self):
        gate = self.gate()
        blocked = self.pool.submit(gate)
        self.drop_large_results()
        with gate.reached():
            self.assertRaises(TimeoutError, blocked.result, 0.05)
            self.assertEqual(phl._core.unfinished(), [blocked])

    def test_a_result_that_does_not_fit_says_so(self):
        self.assertRaisesRegex(phl.Error, "result .* store", self.call, bytes, 40 << 20)
        self.assertEqual(self.call(sys.getsizeof, 0), sys.getsizeof(0))


if __name__ == "__main__":
    main()
