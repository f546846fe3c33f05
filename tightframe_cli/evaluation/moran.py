"""Moran's I and a scan statistic on one graph of cells, each as a normal score from the moments of its null law."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.graphs.graph import at_edges, with_data

TRACE_WORK = 2**22  # multiplications, beyond which traces are taken from a sample of the rows
LIGHTER_TAIL = (
    0.85  # on the skewness in the scan, since a gamma tail is heavier than a count's; fitted on made-up counts
)
NOTABLE = 3.0  # standard deviations; no sum below this can give the scan a small p


@dataclass(frozen=True, eq=False)
class Sample:
    """Standardised columns on a graph of cells. `observed` may be one column for all."""

    sums: Floats  # (cells, s) over the root of the cell's size, which keeps white noise white
    observed: Floats  # (cells, s) the share of each cell's vertices, and so the variance of its sum
    skewness: Floats  # (s,) of the values
    kurtosis: Floats  # (s,)


@dataclass(frozen=True, eq=False)
class CellGraph:
    sizes: Floats  # (cells, 1) in vertices
    links: Sparse  # M, symmetric and without a diagonal: Moran's I of the sums s is proportional to s'Ms
    variance: float  # this and the next two are those of s'Ms under centred Gaussian noise
    skewness: float
    excess_kurtosis: float

    @classmethod
    def of(cls, weights: Sparse, sizes: Floats) -> "CellGraph":
        """The k-th cumulant of s'Ms is 2^(k-1)·(k-1)!·tr (HMH)^k, where H takes out the constant."""
        links = scaled(weights, sizes**-0.5)
        constant = np.sqrt(sizes / sizes.sum())
        once = links @ constant
        twice = links @ once
        m1, m2, m3, m4 = constant @ once, once @ once, once @ twice, twice @ twice
        degrees = np.diff(links.indptr).astype(float)
        rows = links[:: 1 + int(degrees @ degrees) // TRACE_WORK]
        square, to_all = rows @ links, len(sizes) / rows.shape[0]
        second = 2 * (links.data @ links.data - 2 * m2 + m1**2)
        third = 8 * (to_all * square.multiply(rows).sum() - 3 * m3 + 3 * m1 * m2 - m1**3)
        fourth = 48 * (to_all * square.data @ square.data - 4 * m4 + 4 * m1 * m3 + 2 * m2**2 - 4 * m1**2 * m2 + m1**4)
        second = max(float(second), 1e-100)
        return cls(sizes[:, None], links, second, max(third / second**1.5, 0), max(fourth / second**2, 0))

    def moran(self, sample: Sample) -> Floats:
        """Moran's I of each column as a normal score. Its mean and variance follow Cliff and Ord (1981)."""
        links, observed = self.links, sample.observed
        count = (observed * self.sizes).sum(axis=0)
        constant = observed * np.sqrt(self.sizes / count)
        once = links @ constant
        mean = -dot(constant, once)
        squares = dot(observed, _power(links, 2) @ observed)
        variance = 2 * (squares - 2 * dot(observed, once**2) + mean**2 * (1 - 1 / count))
        informed = variance > 1e-9 * squares + 1e-100
        variance = np.where(informed, variance, 1)
        # A few large values make up most of the sum of squares by which the columns were divided.
        finite = np.maximum(1 - (sample.kurtosis - 1) / count, 1 / count)
        standard = (dot(sample.sums, links @ sample.sums) - mean) / np.sqrt(variance * finite)
        thirds = observed / np.sqrt(self.sizes)
        of_values = 4 * sample.skewness**2 * dot(thirds, _power(links, 3) @ thirds) / variance**1.5
        # A gamma law with the right skewness fits the middle, and one with the right kurtosis fits the tail.
        fits = self.skewness + of_values, np.hypot(np.sqrt(self.excess_kurtosis / 1.5), of_values)
        scores = np.minimum(*(normal_score(standard, skewness) for skewness in fits))
        return np.where(informed, scores, -np.inf)

    def scan(self, sample: Sample) -> Floats:
        """For each column the largest normal score, up or down, of the sum over a cell and its neighbours."""
        windows = self.links + sp.diags_array(self.links.max(axis=1).toarray().ravel())
        deviations = np.sqrt(np.maximum(_power(windows, 2) @ sample.observed, 1e-100))
        standard = windows @ sample.sums / deviations
        thirds = _power(windows, 3) @ (sample.observed / np.sqrt(self.sizes)) / deviations**3
        cells, columns = np.nonzero(abs(standard) > NOTABLE)
        notable = standard[cells, columns]
        skewness = np.sign(notable) * sample.skewness[columns] * np.broadcast_to(thirds, standard.shape)[cells, columns]
        largest = np.zeros(standard.shape[1])
        np.maximum.at(largest, columns, normal_score(abs(notable), LIGHTER_TAIL * skewness))
        return largest


def normal_score(standard: Floats, skewness: Floats) -> Floats:
    """The normal deviate that is as rare as `standard` is in a gamma law of mean 0, variance 1 and this skewness.

    It is Barndorff-Nielsen's r* = r + log(standard/r)/r, where r is the signed root of the deviance. The second term
    is held to its value at a skewness of 2. More comes from a few counts among zeros, which no gamma law fits.
    """
    skewness = np.maximum(skewness, 1e-3)
    excess = np.maximum(standard * skewness / 2, 1e-12 - 1)
    excess = np.where(abs(excess) < 1e-6, 1e-6, excess)  # r* has a removable singularity at 0
    ratio = np.sqrt(2 * (excess - np.log1p(excess))) / abs(excess)
    root = ratio * excess * 2 / skewness
    return np.asarray(root + np.minimum(-np.log(ratio) / root, 1 / 3))


def scaled(weights: Sparse, factors: Floats) -> Sparse:
    """diag(factors)·weights·diag(factors)."""
    return with_data(weights, weights.data * factors[weights.indices] * at_edges(weights, factors))


def dot(left: Floats, right: Floats) -> Floats:
    """The inner product of each pair of columns."""
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _power(matrix: Sparse, exponent: int) -> Sparse:
    return with_data(matrix, matrix.data**exponent)
