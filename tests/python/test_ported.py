"""What a program for ProcessPoolExecutor expects of forked workers. This file is its __main__."""
import abc
import collections
import dataclasses
import enum
import functools
import mmap
import multiprocessing
import pickle
import threading
import typing
from multiprocessing import shared_memory

import numpy as np
from pools import Pools, main

T = typing.TypeVar("T")
lock, recursive_lock, local = threading.Lock(), threading.RLock(), threading.local()
local.name = "main"
absent = functools._NOT_FOUND
mapped = None


@dataclasses.dataclass(frozen=True, slots=True)
class Options:
    rate: float = 1
    steps: list = dataclasses.field(default_factory=list)
    _: dataclasses.KW_ONLY
    seed: dataclasses.InitVar[int] = 0
    count: typing.ClassVar[int] = 2


class Pair(typing.NamedTuple, typing.Generic[T]):
    first: T
    second: int = 2

    def total(self):
        return self.first + self.second


Plain = collections.namedtuple("Plain", "a b", defaults=[5])


class Slotted:
    __slots__ = "shown", "__hidden"

    def __init__(self):
        self.shown = self.__hidden = 1

    def __eq__(self, other):
        return (self.shown, self.__hidden) == (other.shown, other.__hidden)


class Row(typing.TypedDict, total=False):
    key: typing.Required[int]
    text: str


@typing.runtime_checkable
class Summing(typing.Protocol):
    def total(self): ...


class Planet(enum.Enum):
    EARTH = 5.9, 6.3
    HOME = 5.9, 6.3

    def __init__(self, mass, radius):
        self.mass = mass


class Code(int, enum.Enum):
    FINE = 200, "all is well"

    def __new__(cls, number, text):
        made = int.__new__(cls, number)
        made._value_, made.text = number, text
        return made


class Mode(enum.Flag):
    READ, WRITE = 1, 2
    BOTH = READ | WRITE


class Base(abc.ABC):
    @abc.abstractmethod
    def size(self): ...

    @functools.cached_property
    def double(self):
        return 2 * self.size()

    @functools.singledispatchmethod
    def kind(self, _):
        return "any"

    @kind.register
    def _(self, _: int):
        return "int"


class Sized(Base):
    def size(self):
        return 4


@functools.singledispatch
def describe(_):
    return "any"


@describe.register
def _(item: Pair):
    return describe(item.first), "in a pair"


def use_locks():
    with lock, recursive_lock, recursive_lock:
        return local.name


def write_mapped(index):
    mapped[index] = index + 1
    return type(mapped)


class Ported(Pools):
    def test_the_classes_of_the_standard_library_work_as_they_do_here(self):
        @dataclasses.dataclass
        class Inner:
            value: int = 1

        for function, *args in (
                (dataclasses.asdict, Options(2, [3])),
                (dataclasses.asdict, Inner()),
                (lambda: dataclasses.replace(Options(), rate=3, seed=1),),
                (lambda: [field.default is dataclasses.MISSING
                          for field in dataclasses.fields(Options)],),
                (lambda pair: (pair.total(), pair._replace(first=0), pair._asdict()), Pair(1)),
                (lambda: (Plain(1), Plain._fields, Pair[int](3), Pair._field_defaults),),
                (lambda item: (item, Slotted(), hasattr(item, "__dict__")), Slotted()),
                (lambda: (Row(key=1), Row.__required_keys__),),
                (lambda: (isinstance(Pair(1), Summing), isinstance(1, Summing)),),
                (lambda planet: (planet.mass, Planet["HOME"], Planet((5.9, 6.3))), Planet.HOME),
                (lambda: (Code(200).text, Code.FINE + 1, list(Code)),),
                (lambda mode: (~mode, mode | Mode.WRITE is Mode.BOTH, Mode["BOTH"]), Mode.READ),
                (lambda item: (item.double, item.kind(1), item.kind("")), Sized()),
                (describe, Pair("")),
                (use_locks,),
                (lambda: absent is functools._NOT_FOUND,)):
            with self.subTest(function=function):
                self.assertEqual(self.call(function, *args), function(*args))

    def test_a_global_array_in_a_file_or_in_shared_memory_is_not_copied(self):
        global mapped
        memory = shared_memory.SharedMemory(create=True, size=64)
        self.addCleanup(memory.close)
        memory.unlink()
        file = self.folder / "a file\n"
        for make in (lambda: np.memmap(file, float, "w+", 2 * mmap.PAGESIZE + 8, (4, 2))[::-1, 1],
                     lambda: np.ndarray(4, float, memory.buf, 8),
                     lambda: np.frombuffer(multiprocessing.RawArray("d", 4))):
            mapped = make()
            self.assertEqual(set(self.pool.map(write_mapped, range(4))), {type(mapped)})
            self.assertEqual(mapped.tolist(), [1, 2, 3, 4])

        mapped = np.memmap(file, float, "c")
        self.call(write_mapped, 0)
        mapped = np.memmap(file, float, "r")
        self.assertRaisesRegex(ValueError, "read-only", self.call, write_mapped, 0)
        self.call(np.ndarray.fill, np.memmap(file, float, "r+"), 7)  # an argument is a copy
        self.assertEqual((mapped[0], self.call(lambda: float(mapped.sum()))), (0, 10))
        mapped = np.frombuffer(mmap.mmap(-1, 8))
        self.assertRaisesRegex(pickle.PicklingError, "no file", self.call, write_mapped, 0)

    def test_workers_log_as_the_program_has_set_up(self):
        (self.folder / "loud.py").write_text(
            "import logging, sys\n"
            "logging.getLogger('loud').addHandler(logging.StreamHandler(sys.stdout))\n"
            "logging.getLogger('loud').propagate = False\n"
            "def speak(): logging.getLogger('loud').warning('once')\n")
        output = self.output_of('''
            import logging, loud
            class Tagged(logging.Formatter):
                def format(self, record):
                    return f"{tag} {record.getMessage()}"
            tag = "tag"
            file = logging.FileHandler(sys.argv[1], "w")
            file.setFormatter(Tagged())
            logging.basicConfig(level=logging.INFO, format="%(levelname)s: %(message)s",
                                handlers=[logging.StreamHandler(sys.stdout), file])
            logging.getLogger("quiet").setLevel(logging.ERROR)
            logging.info("first")
            with phl.Executor(1) as pool:
                pool.submit(logging.getLogger("quiet").warning, "hidden").result()
                pool.submit(logging.info, "second").result()
                pool.submit(loud.speak).result()
            logging.info("third")
            ''', self.folder / "log")
        self.assertEqual(output, "INFO: first\nINFO: second\nonce\nINFO: third\n")
        self.assertEqual((self.folder / "log").read_text(), "tag first\ntag second\ntag third\n")

    def test_workers_compute_and_warn_as_the_program_has_set_up(self):
        output = self.output_of('''
            import decimal, numpy, warnings
            class Own(UserWarning):
                pass
            def probe():
                warnings.warn("hidden", Own)
                warnings.warn("hidden too")
                found = [str(decimal.Decimal(1) / 3), sys.getrecursionlimit()]
                for call in (lambda: numpy.ones(1) / 0,
                             lambda: warnings.warn("", __import__("late").Late)):
                    try:
                        call()
                    except Exception as error:
                        found.append(type(error).__name__)
                return found
            open(sys.path[0] + "/late.py", "w").write("class Late(Warning): pass")
            import late
            warnings.simplefilter("ignore", Own)
            warnings.filterwarnings("ignore", "hidden t")
            warnings.simplefilter("error", late.Late)
            decimal.getcontext().prec = 3
            numpy.seterr(divide="raise")
            sys.setrecursionlimit(2345)
            pool = phl.Executor(1)
            print(pool.submit(lambda: "late" in sys.modules).result(), pool.submit(probe).result())
            ''')
        self.assertEqual(output, "False ['0.333', 2345, 'FloatingPointError', 'Late']\n")

    def test_a_handler_that_cannot_be_sent_gives_way_to_standard_error(self):
        _, errors = self.finish(self.program('''
            import logging
            logging.basicConfig(stream=open(os.devnull, "w"), level=logging.INFO)
            phl.Executor().submit(logging.info, "text").result()
            '''))
        self.assertEqual(errors, "text\n")


if __name__ == "__main__":
    main()
