"""usage: stencil.py [SIZE [STEPS]]

Spreads heat over a square plate. Each task computes one band of rows from that band and its two
neighbours. Nothing waits between steps: a band goes on as soon as those three are there.
"""
import sys
import time

import numpy as np
import phalanstery as phl
from numpy.typing import NDArray

Grid = NDArray[np.float64]
BAND_BYTES = 4 << 20


def hot_edge(size: int) -> Grid:
    plate = np.zeros((size, size))
    plate[:, 0] = 100
    return plate


def relax(new: phl.Write, above: Grid, band: Grid, below: Grid) -> None:
    """Each inner point becomes the mean of its neighbours."""
    inner = new[:, 1:-1]
    np.add(band[:, :-2], band[:, 2:], out=inner)
    inner[0] += above[-1, 1:-1]
    inner[1:] += band[:-1, 1:-1]
    inner[:-1] += band[1:, 1:-1]
    inner[-1] += below[0, 1:-1]
    inner *= 0.25


def band_count(plate: Grid) -> int:
    return max(plate.nbytes // BAND_BYTES, 4)


def in_pool(pool: phl.Executor, plate: Grid, steps: int) -> Grid:
    """The plate is a ring: its last row is above its first."""
    old, new = pool.array(plate), pool.array(plate)
    for _ in range(steps):
        bands = old.split(band_count(plate))
        for i, target in enumerate(new.split(len(bands))):
            pool.submit(relax, target, bands[i - 1], bands[i], bands[(i + 1) % len(bands)])
        old, new = new, old
    return old.get()


def serial(plate: Grid, steps: int) -> Grid:
    old, new = plate.copy(), plate.copy()
    for _ in range(steps):
        bands = np.array_split(old, band_count(plate))
        for i, target in enumerate(np.array_split(new, len(bands))):
            relax(target, bands[i - 1], bands[i], bands[(i + 1) % len(bands)])
        old, new = new, old
    return old


def main(size: int = 4000, steps: int = 100) -> None:
    plate = hot_edge(size)
    began = time.perf_counter()
    expected = serial(plate, steps)
    between = time.perf_counter()
    with phl.Executor() as pool:
        result = in_pool(pool, plate, steps)
    if not np.array_equal(result, expected):
        sys.exit("the results differ")
    print(f"{time.perf_counter() - between:.2f} s for the same as the serial loop's result, "
          f"which took {between - began:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
