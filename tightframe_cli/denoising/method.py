"""What every denoising method is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Texts
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.frames.spectral import SpectralRecipe
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import GraphOptions

WIDEST_BLOCK = 16
BLOCK_VALUES = 2**20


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
    frame_on: SpectralRecipe = field(default_factory=SpectralRecipe)  # builds the frame of any other graph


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
    period: Floats | None = None  # (s,) of the columns that were taken for angles, and NaN for the others
    noise: Texts | None = None  # (s,) for the summary: the kind of noise, such as "even" or "counts"
    remarks: Texts | None = None  # (s,) for the summary: a sentence, such as why the risk is withheld, or ""
    noise_share: Floats | None = None  # (s,) for the summary: the share of the variance that was taken for noise
    held_out_gain: Floats | None = None  # (s,) for the summary: of a map of counts over one rate, in nats per case
    risk_margin: Floats | None = None  # (s,) for the summary: two standard errors of `risk`
    # What filling and error bars build on. These have a row per vertex, and are NaN in the gaps.
    clean: Floats | None = None  # (n, s) the estimate with every outlier replaced
    levels: Floats | None = None  # (n, s) the standard deviation of each reading's noise
    probes: Floats | None = None  # (p, n, s) `levels` with random signs
    responses: Floats | None = None  # (p, n, s) the derivative of `clean` along each probe

    def columns(self, which: slice | Indices) -> "Denoised":
        return replace(self, **{name: array[..., which] for name, array in vars(self).items() if array is not None})

    @classmethod
    def joined(cls, blocks: Sequence["Denoised"]) -> "Denoised":
        """The blocks side by side. Where a block lacks a field that another has, it is NaN, False or empty."""
        if len(blocks) == 1:
            return blocks[0]
        arrays: dict[str, Any] = {}
        for name in vars(blocks[0]):
            parts = [getattr(block, name) for block in blocks]
            if (model := next((part for part in parts if part is not None), None)) is not None:
                blank = {"f": np.nan, "b": False}.get(model.dtype.kind, "")
                arrays[name] = np.concatenate(
                    [
                        np.full((*model.shape[:-1], len(block.sigma)), blank, model.dtype) if part is None else part
                        for block, part in zip(blocks, parts, strict=True)
                    ],
                    axis=-1,
                )
        return cls(**arrays)


@dataclass(frozen=True)
class Blocking:
    """How a method wants its columns.

    Without a margin, a column's result does not depend on which others share its block. With one, blocks start at
    multiples of the width and come with up to so many more columns on each side, whose results are dropped. Either
    way, a shard computes exactly what a single run does.
    """

    width: int
    margin: int | None = None

    @classmethod
    def for_rows(cls, rows: int) -> "Blocking":
        """For independent columns of this length: enough for sparse products to pay, and few enough for the cache."""
        return cls(min(max(BLOCK_VALUES // rows, 1), WIDEST_BLOCK))


class Method(Protocol):
    """A method, fitted to a domain and to what the columns share. It is immutable, and is pickled to Dask workers."""

    @property
    def blocking(self) -> Blocking: ...

    def __call__(self, block: Observations) -> Denoised: ...


def by_gap_pattern(
    block: Observations, denoise: Callable[[Observations], Denoised], rows: int | None = None
) -> Denoised:
    """Call `denoise` on each group of columns that have the same gaps. An empty column gets so many `rows` of NaN."""
    observed = block.observed
    if observed.all():
        return denoise(block)
    groups: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(observed.T):
        groups.setdefault(pattern.tobytes(), []).append(column)
    parts = [
        denoise(block.columns(np.array(group)))
        if observed[:, group[0]].any()
        else Denoised(np.full((rows or len(observed), len(group)), np.nan), *np.full((2, len(group)), np.nan))
        for group in groups.values()
    ]
    return Denoised.joined(parts).columns(np.argsort(np.concatenate(list(groups.values()))))
