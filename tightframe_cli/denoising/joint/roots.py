"""The square-root scale, for counts and other amounts whose noise grows with their size."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats

EVIDENCE = 0.1  # twice the log-likelihood per reading by which the root must win; on less it lost for wind speeds
OFTEN = 0.05  # a share of zeros
LEVELS = 24  # at which the inverse's bias is measured


@dataclass(frozen=True)
class RootScale:
    """z = 2·√(y + shift), which for counts is Anscombe's transform."""

    shift: float

    @classmethod
    def of(cls, table: Floats) -> "RootScale":
        return cls(3 / 8 if is_whole(table) else 0.01 * float(np.nanmean(table)))

    def __call__(self, table: Floats) -> Floats:
        return np.asarray(2 * np.sqrt(table + self.shift))

    def inverse(self, roots: Floats) -> Floats:
        return np.asarray(np.maximum(np.maximum(roots, 0) ** 2 / 4 - self.shift, 0))

    def mean(self, roots: Floats, readings: Floats, spare: Floats) -> Floats:
        """The expected reading, for estimates of its root that lack so much `spare` variance beyond the noise.

        The square of a mean root is too low. Like Duan's smearing estimate, this adds what it misses at the `readings`
        of about the same level. Near 0 a root cannot vary much, which bounds the spare variance.
        """
        read, plain = ~np.isnan(readings), np.maximum(roots, 0) ** 2 / 4 - self.shift
        edges = np.quantile(roots[read], np.linspace(0, 1, 1 + min(LEVELS, 1 + read.sum() // 200))[1:-1])
        _, levels, counts = np.unique(np.digitize(roots[read], edges), return_inverse=True, return_counts=True)
        centres, missed = (np.bincount(levels, each[read]) / counts for each in (roots, readings - plain))
        return np.asarray(
            np.maximum(plain + np.interp(roots, centres, missed) + np.minimum(spare / 4, plain.clip(0)), 0)
        )


def is_whole(table: Floats) -> bool:
    return not (table % 1 > 0).any()


def has_dry_spells(table: Floats) -> bool:
    """Whether it is an amount that is not counted, never negative, and often exactly 0."""
    return bool(not (table < 0).any() and np.sum(table == 0) > OFTEN * np.sum(table >= 0) and not is_whole(table))


def steps_grow_with_level(table: Floats) -> bool:
    """Whether the steps from one time to the next are likelier with a variance in proportion to the level."""
    if (table < 0).any() or not (table > 0).any():
        return False
    squares = np.ma.masked_invalid(np.diff(table, axis=0) ** 2)
    levels = np.ma.masked_invalid((table[1:] + table[:-1]) / 2 + RootScale.of(table).shift)
    gains = np.ma.log(squares.mean(axis=0) / (squares / levels).mean(axis=0)) - np.ma.log(levels).mean(axis=0)
    return bool(gains.count() and np.median(gains.compressed()) > EVIDENCE)
