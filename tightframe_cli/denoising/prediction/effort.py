"""How much work goes into the field and the calibration of one column."""

from dataclasses import dataclass

MANY_COLUMNS = 32


@dataclass(frozen=True)
class Effort:
    exact_up_to: int = 500  # readings, up to which the likelihood and kriging use them all at once
    patches: int = 32  # for each size of cell, and twice as many of single readings
    folds: int = 10  # of a tenth of the readings each
    tests: int = 2000  # single readings that are held out in all, and about as many in holes
    sampling: bool = True  # whether to look for preferential sampling

    @classmethod
    def for_columns(cls, count: int) -> "Effort":
        """A column of a wide table gets about as much time as denoising it takes."""
        return cls() if count <= MANY_COLUMNS else cls(exact_up_to=128, patches=4, folds=1, tests=400, sampling=False)
