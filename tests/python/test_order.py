"""Random programs give what they would if each call ran at once. A seed may be an argument."""
import random
import sys

import numpy as np
from pools import PLUGIN, Pools, main, phalanstery as phl

SEEDS = [int(sys.argv.pop())] if len(sys.argv) > 1 else range(25)


def mix(target: phl.Write, source, number):
    target[...] = (target * 3 + np.sum(source) + number) % 1009
    return float(target.sum())


def padded(number, length):
    return [number] * length


def copy(target: phl.Overwrite, source):
    np.ravel(target)[...] = np.ravel(source)


class Order(Pools):
    def test_an_array_that_is_passed_twice_is_known_to_overlap(self):
        def shift(target: phl.Write, source):
            target[1:] += source[:-1]

        plain = np.arange(100.)
        shared = self.pool.array(plain)
        self.pool.submit(shift, shared, shared)
        self.pool.submit(lambda a, b: shift(a, b), phl.write(shared), shared)
        for _ in range(2):
            shift(plain, plain)
        self.assertEqual(shared.get().tolist(), plain.tolist())

    def test_a_task_that_also_reads_what_it_overwrites_follows_a_failure(self):
        x, y = self.pool.zeros(3), self.pool.zeros(3)
        twice = [x]
        self.pool.submit(divmod, phl.write(x), None)
        for args in (x, x), (x, [x]), (twice, twice):
            self.assertRaises(TypeError, self.call, copy, *args)
        self.assertRaises(TypeError, list, self.pool.map(copy, [y, x], [x, y], chunksize=2))
        self.call(copy, x, [1, 2, 3])
        self.assertEqual(x.get().tolist(), [1, 2, 3])

    def run_program(self, dice):
        plain = [np.arange(24.).reshape(6, 4) + i for i in range(3)]
        shared = [self.pool.array(each) for each in plain]

        def pick(index):
            form = dice.randrange(3)
            if form == 0:
                return shared[index], plain[index]
            if form == 1:
                band = dice.randrange(3)
                return shared[index].split(3)[band], plain[index][2 * band:2 * band + 2]
            i, j = dice.randrange(2), dice.randrange(2)
            return shared[index].tile(3, 2)[i][j], plain[index][3 * i:3 * i + 3, 2 * j:2 * j + 2]

        numbers = [(1, 1)]
        for _ in range(60):
            (target, own), (source, other) = map(pick, dice.sample(range(3), 2))
            future, number = dice.choice(numbers)
            step = dice.randrange(6)
            if step <= 1:
                numbers.append((self.pool.submit(mix, target, source, future),
                                mix(own, other, number)))
            elif step == 2:
                self.pool.submit("compiled.scale", target, factor=2)
                own *= 2
            elif step == 3:
                with target.write() as data:
                    data += 1
                own += 1
            elif step == 4:
                length = dice.choice([1, 50, 500])
                numbers.append((self.pool.submit(max, self.pool.submit(padded, future, length)),
                                number))
            elif len(numbers) > 1:
                self.assertEqual(numbers[-1][0].result(), numbers[-1][1])
        self.assertEqual([each.get().tolist() for each in shared],
                         [each.tolist() for each in plain])
        self.assertEqual([each.result() for each, _ in numbers[1:]],
                         [each for _, each in numbers[1:]])

    def test_the_result_is_the_sequential_one(self):
        self.pool.load(PLUGIN)
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.run_program(random.Random(seed))


if __name__ == "__main__":
    main()
