"""The state behind variance and correlation, which takes values (Welford) and merges (Chan).

Its floats are the count, the mean and the squared distances from it. For pairs follow the second
value's mean and squared distances, and the cross product.
"""

import numpy as np

from workbench.engine.columns.kernels import part_of_kernel, pointer

COUNT, MEAN, SQUARES, OTHER_MEAN, OTHER_SQUARES, CROSS = range(6)


@part_of_kernel
def add(address: int, value: float, other: float, paired: bool) -> None:
    state = pointer(address, np.float64)
    count, step = state[COUNT] + 1, value - state[MEAN]
    share = 1 / count
    state[COUNT] = count
    state[MEAN] += step * share
    state[SQUARES] += step * (1 - share) * step
    if paired:
        other_step = other - state[OTHER_MEAN]
        state[OTHER_MEAN] += other_step * share
        state[OTHER_SQUARES] += other_step * (1 - share) * other_step
        state[CROSS] += step * (1 - share) * other_step


@part_of_kernel
def merge(source: int, target: int, paired: bool) -> None:
    new, state = pointer(source, np.float64), pointer(target, np.float64)
    if new[COUNT] == 0:
        return
    share = new[COUNT] / (state[COUNT] + new[COUNT])
    weight, step = state[COUNT] * share, new[MEAN] - state[MEAN]
    state[COUNT] += new[COUNT]
    state[MEAN] += step * share
    state[SQUARES] += new[SQUARES] + step * weight * step
    if paired:
        other_step = new[OTHER_MEAN] - state[OTHER_MEAN]
        state[OTHER_MEAN] += other_step * share
        state[OTHER_SQUARES] += new[OTHER_SQUARES] + other_step * weight * other_step
        state[CROSS] += new[CROSS] + step * weight * other_step
