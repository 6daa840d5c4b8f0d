"""Sets for kernels to unite: each member names a parent, and a root names itself."""

import numpy as np

from workbench.engine.columns.kernels import part_of_loop


@part_of_loop
def root_of(parents: np.ndarray, at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at
