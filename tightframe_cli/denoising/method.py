"""What every denoising method is given, and what it returns."""

from dataclasses import dataclass
from typing import Protocol

from tightframe_cli.arrays import Floats, Mask, Texts
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import GraphOptions


@dataclass(frozen=True, eq=False)
class Places:
    """Points without a reading at which the signal is wanted."""

    points: Floats  # (m, d) in the units of `Graph.points`
    covariates: Floats | None = None  # (m, c)


@dataclass(frozen=True, eq=False)
class Domain:
    """Where a signal lives, and what is asked about it. Arrays have a row per vertex."""

    graph: Graph
    graph_options: GraphOptions | None = None  # how the graph was built from its points; None if edges were given
    seed: int = 0
    covariates: Floats | None = None  # (n, c) numeric; a categorical one is a column of 0 and 1 per category
    places: Places | None = None
    errors: bool = False  # whether error bars are wanted; always so with places
    embedded: bool = False  # the points are features, such as principal components, and not places


@dataclass(frozen=True)
class Denoised:
    """The result for a block of columns, which run along the last axis of every array.

    There is a row per vertex or, if the domain has places, per place. Only `outliers` always has a row per vertex.
    """

    estimate: Floats  # (rows, s); NaN where nothing can be known
    sigma: Floats  # (s,) the noise level, as a root mean square where it varies
    risk: Floats  # (s,) the estimated mean squared error at the readings; NaN where it is withheld
    outliers: Mask | None = None  # (n, s)
    rate: Floats | None = None  # (rows, s) counts per exposure
    rate_error: Floats | None = None  # (rows, s)
    error: Floats | None = None  # (rows, s) the estimate's standard error
    lower: Floats | None = None  # (rows, s) with `upper`, a 95% interval for a new reading
    upper: Floats | None = None
    coefficients: Floats | None = None  # (atoms, s) of the centred input
    noise: Texts | None = None  # (s,) for the summary: the kind of noise, such as "even" or "counts"
    remarks: Texts | None = None  # (s,) for the summary: a sentence, such as why the risk is withheld, or ""


@dataclass(frozen=True)
class Blocking:
    """How a method wants its columns.

    Without a margin, a column's result does not depend on which others share its block. With one, blocks start at
    multiples of the width and come with up to so many more columns on each side, whose results are dropped. Either
    way, a shard computes exactly what a single run does.
    """

    width: int
    margin: int | None = None


class Method(Protocol):
    """A method, fitted to a domain and to what the columns share. It is immutable, and is pickled to Dask workers."""

    @property
    def blocking(self) -> Blocking: ...

    def __call__(self, block: Observations) -> Denoised: ...
