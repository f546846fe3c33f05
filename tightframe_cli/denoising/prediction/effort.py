"""How much work goes into the field and the calibration of one column. No other column has a say."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Mask, Sparse

SUPPORT = 0.2  # a gap is in a hole if at most this share of its edges' weight leads to readings
IN_HOLES = 0.1  # of the gaps, beyond which the fit is thorough. Both shares were chosen
MANY_GAPS = 10_000  # from here on, kriging them takes as long as the thorough fit


@dataclass(frozen=True)
class Effort:
    """The defaults are the thorough fit. The brief one was fitted on made-up waves and jumps with a fifth missing."""

    exact_likelihood: int = 500  # readings, up to which the likelihood uses them all at once
    patches: int = 32  # for each size of cell, and twice as many of single readings
    cells: int = 30  # of all sizes together, that a target is kriged from beside the nearest readings
    all_folds: int = 400  # readings, up to which each is held out in turn; with more, fewer folds are enough
    tests: int = 2000  # single readings that are held out in all, and about as many in holes
    plane: float = 0.0  # the local plane's weight before any reading is held out: more, where the variogram is crude

    @classmethod
    def for_gaps(cls, weights: Sparse, observed: Mask) -> "Effort":
        """Scattered gaps are filled from the readings beside them, so they need only a crude variogram."""
        edges = weights[np.flatnonzero(~observed)]
        in_holes = edges @ (1.0 * observed) <= SUPPORT * edges.sum(axis=1)
        if len(in_holes) >= MANY_GAPS or in_holes.mean() > IN_HOLES:
            return cls()
        return cls(exact_likelihood=128, patches=6, cells=12, all_folds=60, tests=600, plane=0.5)
