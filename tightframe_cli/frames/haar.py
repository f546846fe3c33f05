"""Haar-like bases on trees (section 3.2 of Gavish, Nadler and Coifman), and the frame that several of them make.

A folder with s subfolders has s - 1 wavelets: each subfolder but the first is set against all those before it.
So a wavelet is constant on two adjacent runs of leaves, and its coefficient needs only three running totals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.execution.parallel import map_all, ordered_map
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.trees.runs import add_over_runs, running_totals
from tightframe_cli.trees.tree import Cuts, Tree

LAST_BAND = 64  # deeper levels share it, or a chain would have a band for each atom


@dataclass(frozen=True, eq=False)
class HaarBasis:
    """The orthonormal basis of one tree: the constant, then a wavelet for each cut."""

    leaves: Indices
    cuts: Cuts

    @classmethod
    def of(cls, tree: Tree) -> "HaarBasis":
        return cls(tree.leaves, tree.cuts())

    def sides(self) -> tuple[Floats, Floats, Floats]:
        """The sizes of each wavelet's two runs, and its coefficient where their means differ by 1."""
        left, right = (self.cuts.middle - self.cuts.start).astype(float), 1.0 * (self.cuts.stop - self.cuts.middle)
        return left, right, np.sqrt(left * right / (left + right))

    def analyze(self, signals: Floats) -> Floats:
        """(n, signals) → (n, signals)."""
        mean = signals.mean(axis=0, dtype=float)  # taken out so that the running totals keep their digits
        details = self._steps() @ running_totals(signals[self.leaves] - mean)
        return np.vstack([np.sqrt(len(signals)) * mean, details])

    def synthesize(self, coefficients: Floats) -> Floats:
        """The adjoint and the inverse of `analyze`."""
        signals = np.empty(coefficients.shape)
        signals[self.leaves] = np.cumsum((self._steps().T @ coefficients[1:])[:-1], axis=0)
        return np.asarray(coefficients[0] / np.sqrt(len(signals)) - signals)

    def analyze_observed(self, signal: Floats) -> tuple[Floats, Floats]:
        """The coefficients of one signal with its gaps filled, and their standard deviations under unit noise.

        A folder's value is the size-weighted mean of its observed subfolders, and the others inherit it.
        """
        _, start, middle, stop, end = self.cuts
        observed = ~np.isnan(values := signal[self.leaves])
        if not observed.any():
            return np.zeros(len(signal)), np.zeros(len(signal))
        weights, covered = self._shares(observed)
        mean = weights[observed] @ values[observed] / len(signal)
        totals = running_totals(np.array([weights, weights**2, weights * np.where(observed, values - mean, 0)]).T).T
        # The two sides of a wavelet and the rest of its folder are independent, and its coefficient mixes their sums.
        mass, energy, sums = np.diff(totals[:, np.array([start, middle, stop, end])], axis=1)
        left, right, factor = self.sides()
        whole = np.maximum(mass.sum(axis=0), 1)
        tilt = (mass[0] / left - mass[1] / right) / whole
        mix = np.array([1 / left - tilt, -1 / right - tilt, -tilt]) * (factor * covered / whole)
        spread = np.sqrt((mix**2 * energy).sum(axis=0))
        informed = spread > 1e-7  # with one observed subfolder, or none, only rounding is left
        coefficients = np.append(np.sqrt(len(signal)) * mean, (mix * sums).sum(axis=0) * informed)
        return coefficients, np.append(np.sqrt(totals[1, -1] / len(signal)), spread * informed)

    def _shares(self, observed: Mask) -> tuple[Floats, Floats]:
        """How many leaves each leaf stands for, and for each cut the size of its folder's observed subfolders."""
        _, start, middle, stop, end = self.cuts
        seen = running_totals(observed.astype(float))
        first = self.first_cuts()
        sizes = (stop - middle) * (seen[stop] > seen[middle]) + first * (middle - start) * (seen[middle] > seen[start])
        covered = self.folder_sums(sizes)
        stretch = np.log((end - start) / np.maximum(covered, 1)) * (first & (covered > 0))
        return np.exp(add_over_runs(start, end, stretch, len(observed))) * observed, covered

    def first_cuts(self) -> Mask:
        """Whether each cut is the first of its folder. A folder's cuts are consecutive."""
        return np.append(True, self.cuts.stop[:-1] == self.cuts.end[:-1])[: len(self.cuts.end)]

    def folder_sums(self, values: Floats) -> Floats:
        """For each cut, the sum of `values` over the cuts of its folder."""
        folder = np.cumsum(self.first_cuts()) - 1
        return np.asarray(np.bincount(folder, values)[folder])

    def _steps(self) -> Sparse:
        """The (n - 1, n + 1) matrix that takes running totals to wavelet coefficients."""
        n = len(self.leaves)
        left, right, factor = self.sides()
        heights = np.column_stack([-factor / left, 1 / factor, -factor / right])
        columns = np.column_stack([self.cuts.start, self.cuts.middle, self.cuts.stop])
        return sp.csr_array((heights.ravel(), columns.ravel(), 3 * np.arange(n, dtype=np.int32)), shape=(n - 1, n + 1))


@dataclass(frozen=True, eq=False)
class HaarFrame:
    """The union of the trees' bases, each scaled by 1/√trees. Band 0 holds the constants, and band ℓ level ℓ."""

    trees: Sequence[Tree]

    @cached_property
    def bases(self) -> list[HaarBasis]:
        self._require_memory(17)
        return map_all(HaarBasis.of, self.trees)

    @property
    def atom_norms(self) -> Floats:
        return np.broadcast_to(self._scale, len(self.trees) * self.trees[0].size)

    @property
    def bands(self) -> Sequence[slice]:
        edges = np.append(0, np.cumsum(self._band_sizes.sum(axis=0))).tolist()
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def analyze(self, signals: Floats) -> Floats:
        return self._collect(lambda basis: basis.analyze(signals), signals.shape[1])

    def synthesize(self, coefficients: Floats) -> Floats:
        bases = self.bases
        parts = ordered_map(lambda i: bases[i].synthesize(coefficients[self._atoms(i)]), range(len(bases)), len(bases))
        return np.asarray(self._scale * sum(parts))

    def analyze_observed(self, signals: Floats) -> tuple[Floats, Floats]:
        """For signals with NaN gaps, the estimated coefficients and their standard deviations under unit noise.

        Both are (atoms, signals), and both are 0 for a wavelet about which the observed points say nothing.
        """
        both = self._collect(
            lambda basis: np.column_stack([part for signal in signals.T for part in basis.analyze_observed(signal)]),
            2 * signals.shape[1],
        )
        return both[:, 0::2], both[:, 1::2]

    @property
    def _scale(self) -> float:
        return float(len(self.trees) ** -0.5)

    @cached_property
    def _band_sizes(self) -> Indices:
        """(trees, bands)."""
        bands = min(max(tree.depth for tree in self.trees), LAST_BAND + 1)
        sizes = np.array([np.bincount(np.minimum(tree.levels, LAST_BAND), minlength=bands) for tree in self.trees])
        sizes[:, 0] = 1
        return sizes

    def _atoms(self, index: int) -> Indices:
        """Where one tree's basis lies among the atoms, which go by band and then by tree."""
        sizes = self._band_sizes
        ends = np.cumsum(sizes.T).reshape(-1, len(sizes))[:, index]
        shifts: Indices = np.repeat(ends - np.cumsum(sizes[index]), sizes[index])
        return np.asarray(shifts + np.arange(len(shifts)))

    def _collect(self, transform: Callable[[HaarBasis], Floats], columns: int) -> Floats:
        bases = self.bases
        self._require_memory(8 * columns)
        coefficients = np.empty((len(self.atom_norms), columns))

        def fill(index: int) -> None:
            coefficients[self._atoms(index)] = self._scale * transform(bases[index])

        map_all(fill, range(len(bases)))
        return coefficients

    def _require_memory(self, bytes_per_atom: int) -> None:
        require_memory(bytes_per_atom * len(self.atom_norms), f"a frame of {len(self.trees)} trees", "lower --trees")
