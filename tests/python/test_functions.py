"""How functions and the globals of __main__ reach the workers. This file is such a __main__."""
import dataclasses
import enum
import functools
import pickle
import random
import sys
import threading
import xml.dom.minidom

import numpy
from pools import Pools, main

factor = 1
table = {}
model = None
source = (number for number in range(3))
large = numpy.zeros(100_000)
seed, draw = random.seed, random.random
MISSING = object()
items = []
same_items = items
state = {"items": items}
parent = {}
child = parent["child"] = {"parent": parent}


def is_missing(value=MISSING):
    return value is MISSING


names = {is_missing: "known"}


@functools.cache
def remembered():
    return factor, random.random()


def scaled(number):
    return helper(number) + sum(table.values())


def helper(number):
    return number * factor


@functools.lru_cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def set_up(name):
    global model, source
    model, source = name, "replaced"
    table["from the initializer"] = 100
    globals()["factor"] = 5
    globals()["unseen"] = 6


class Colour(enum.Enum):
    RED = 1


class Shape:
    kinds = {}

    def __init_subclass__(cls):
        Shape.kinds[cls.__name__] = cls

    def area(self):
        return self.side ** 2 * factor


@dataclasses.dataclass
class Square(Shape):
    side: int
    colour: Colour = Colour.RED


@dataclasses.dataclass
class Point:
    x: int
    limit = 1

    def clipped(self):
        return Point(min(self.x, self.limit))


@dataclasses.dataclass
class Settings:
    level = 1


settings = Settings()


def level_of(_: Settings):
    return Settings.level


class Total:
    total = 0

    def add(self, number):
        self.total += number
        return self.total


class Functions(Pools):
    def tearDown(self):
        global factor
        factor = 1
        table.clear()

    def test_lambdas_closures_methods_and_partials_run(self):
        def countdown(n):
            return [] if n == 0 else [n + offset, *countdown(n - 1)]

        offset = 10
        self.assertEqual(self.call(lambda a, b=2, *, c=3: (a, b, c, offset), 1), (1, 2, 3, 10))
        self.assertEqual(self.call(countdown, 2), [12, 11])
        self.assertEqual(self.call(Square(3).area), 9)
        self.assertEqual(self.call(functools.partial(int, base=2), "11"), 3)
        self.assertEqual(list(self.pool.map(functools.partial(max, [3]), [[1], [4]])), [[3], [4]])
        self.assertEqual(self.call(fibonacci, 80), 23416728348467685)
        self.assertEqual(self.call(lambda: lambda n: n * factor + offset)(1), 11)
        self.assertEqual(self.call(lambda: xml.dom.minidom.Node.TEXT_NODE), 3)

    def test_a_task_sees_globals_and_cells_as_they_were_at_its_submission(self):
        global factor, helper
        offset = 0

        def shifted():
            return helper(1) + offset

        tasks, expected = [], []
        for i in range(60):
            factor, offset = i // 2 % 3, i // 3
            table[i % 2] = i // 5
            tasks += self.pool.submit(scaled, i), self.pool.submit(shifted)
            expected += scaled(i), shifted()
        self.assertEqual([task.result() for task in tasks], expected)
        original, helper = helper, lambda number: -7
        try:
            self.assertEqual(self.call(shifted), offset - 7)
        finally:
            helper = original

    def test_changes_in_place_are_seen_too(self):
        def last(fallback=0):
            return large[-1] + fallback

        for value in 1, 1, 2:
            large[-1] = Point.limit = value
            last.__defaults__ = (value,)
            self.assertEqual(self.call(last), 2 * value)
            self.assertEqual(self.call(Point(9).clipped), Point(value))

    def test_what_an_initializer_sets_lasts_until_the_program_changes_it(self):
        global model
        pool = self.executor(initializer=set_up, initargs=["loaded"])
        for _ in range(3):
            self.assertEqual(pool.submit(lambda: (model, source, unseen)).result(),  # noqa: F821
                             ("loaded", "replaced", 6))
            self.assertEqual(pool.submit(lambda: sum(table.values())).result(), 100)
        model = "changed"
        self.assertEqual(set(pool.map(lambda _: model, range(50))), {"changed"})

    def test_classes_keep_their_identity_on_the_way_back(self):
        def area_of(name):
            return Shape.kinds[name](4)

        area = Shape.area
        square = self.pool.submit(area_of, "Square")
        self.assertEqual(self.executor().submit(str, square).result(), str(Square(4)))
        self.assertEqual(square.result(), Square(4))
        self.assertIs(square.result().colour, Colour.RED)
        self.assertIs(Shape.area, area)
        self.assertTrue(self.call(lambda item: isinstance(item, Shape), Square(1)))

    def test_a_closure_with_a_list_gets_a_new_copy_each_time(self):
        seen = []

        def note():
            seen.append(1)
            return len(seen)

        self.assertEqual([self.call(note) for _ in range(5)], [1] * 5)

    def test_a_callable_with_state_starts_anew_for_each_task(self):
        count = 0

        def counted(_):
            nonlocal count
            count += 1
            return count

        def pushed(onto, item):
            onto.append(item)
            return len(onto)

        for function in counted, Total().add, functools.partial(pushed, []):
            self.assertEqual(list(self.pool.map(function, [1] * 9)), [1] * 9)
            self.assertEqual([self.call(function, 1) for _ in range(9)], [1] * 9)
            self.assertEqual(list(self.pool.map(function, [1] * 8, chunksize=2)), [1, 2] * 4)

    def test_a_global_within_another_is_one_object(self):
        self.assertTrue(self.call(is_missing))
        self.assertTrue(self.call(is_missing, MISSING))
        self.assertTrue(self.call(lambda value=MISSING: value is MISSING))
        self.assertEqual(self.call(lambda: names[is_missing]), "known")
        self.assertTrue(self.call(lambda: parent["child"]["parent"] is parent
                                  and child["parent"]["child"] is child))
        for length in range(3):
            self.assertEqual(self.call(lambda: len(state["items"])), length)
            self.assertTrue(self.call(lambda: state["items"] is items is same_items))
            items.append(0)

    def test_the_functions_of_random_share_their_generator(self):
        self.assertEqual(self.call(lambda: seed(4) or draw()), random.Random(4).random())
        self.assertNotEqual(self.call(draw), self.call(draw))

    def test_a_copy_of_a_class_does_not_undo_what_a_worker_has_done_to_it(self):
        pool = self.executor(1, initializer=lambda: setattr(Settings, "level", 5))
        for function, args in ((level_of, [None]), (lambda: settings.level, []),
                               (level_of, [Settings()]), (level_of, [None])):
            self.assertEqual(pool.submit(function, *args).result(), 5)
        Settings.extra = 1
        self.assertEqual(pool.submit(lambda: (settings.level, settings.extra)).result(), (1, 1))
        del Settings.extra
        self.assertFalse(pool.submit(hasattr, Settings, "extra").result())

    def test_a_global_that_is_made_again_starts_anew(self):
        global dice
        pool = self.executor(1)
        expected = random.Random(0).random()
        for _ in range(2):
            dice = random.Random(0)
            self.assertEqual(pool.submit(lambda: dice.random()).result(), expected)
            self.assertNotEqual(pool.submit(lambda: dice.random()).result(), expected)

    def test_a_cache_lasts_until_what_its_function_needs_has_changed(self):
        global factor
        pool = self.executor(1)
        first = pool.submit(remembered).result()
        table["other"] = 1
        self.assertEqual(pool.submit(lambda: table and remembered()).result(), first)
        table["other"] = 2
        self.assertEqual(pool.submit(lambda: table and remembered()).result(), first)
        factor = 2
        self.assertEqual(pool.submit(remembered).result()[0], 2)

    def test_what_cannot_be_pickled_is_named(self):
        array, lock = self.pool.zeros(1), threading.Lock()
        for function, args, cause in (
                (id, [lock], "the task id cannot be sent .*'_thread.lock'"),
                (lambda: source, [], "the global 'source' cannot be sent .*'generator'"),
                (id, [self.pool], "a task can make its own"),
                (threading.Lock, [], "the result, a lock, cannot be sent back")):
            with self.assertRaisesRegex(pickle.PicklingError, cause):
                self.call(function, *args)
        globals()["shared"] = array
        with self.assertRaisesRegex(pickle.PicklingError, "'shared'.* among the arguments"):
            self.call(lambda: shared)  # noqa: F821
        with self.assertRaisesRegex(pickle.PicklingError, "initializer"):
            self.executor(initializer=id, initargs=[lock]).submit(id, 0)

    def test_a_path_that_was_added_later_is_searched(self):
        self.call(abs, 0)
        (self.folder / "late.py").write_text("def answer():\n    return 42\n")
        sys.path.append(str(self.folder))
        self.addCleanup(sys.path.pop)
        import late
        self.assertEqual(self.call(late.answer), 42)

    def test_a_cell_of_a_notebook_runs_and_shows_its_lines(self):
        output = self.output_of(r'''
            import linecache
            pool = phl.Executor()
            for number, cell in enumerate(["def f(): return 1", "def f(): return 1 // 0"]):
                linecache.cache[f"<cell {number}>"] = len(cell), None, [cell + "\n"], "a cell"
                exec(compile(cell, f"<cell {number}>", "exec"))
                task = pool.submit(f)
                print(task.exception().__cause__ if task.exception() else task.result())
            ''')
        self.assertRegex(output, r'^1\n(?s:.*)"<cell 1>", line 1, in f\n +def f\(\): return 1 // 0')


if __name__ == "__main__":
    main()
