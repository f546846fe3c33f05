"""Filling the gaps of a table of times by stations, by stochastic EM on its cross-spectrum.

Each round fits the spectrum to the table as it stands, and then fills the gaps with their conditional mean. One random
deviation from that mean stands in for the conditional covariance, which EM needs lest it take the fills for readings.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import fft

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.joint import spikes
from tightframe_cli.denoising.joint.conditioning import Conditional
from tightframe_cli.denoising.joint.events import event_maps
from tightframe_cli.denoising.joint.shrinkage import Prior, fit_spectrum, testable
from tightframe_cli.denoising.joint.spectrum import FOLDS, Bands, CrossSpectrum
from tightframe_cli.denoising.joint.start import end_to_end, first_fill
from tightframe_cli.execution import parallel

# Fitted on weather, traffic and air quality records, where twice as much gains about 1%.
ROUNDS = 5.5
STEPS = 10  # of conjugate gradients in a round
LAST_STEPS = 60
BLANK = 0.2  # the share of the stations up to which a time is as good as unread
PADDING = 24  # empty times that part the record's end from its start, since the model is periodic
POOLED_DRAWS = 12  # the weight, in draws, of the variance of similar gaps


@dataclass(frozen=True, eq=False)
class Completion:
    """A filled table with the model that filled it. Tables have the caller's shape and units."""

    table: Floats
    outliers: Mask  # readings that were set aside, and are filled like gaps
    law: Conditional  # of the standardised and padded table, from the cross-fitted spectrum
    scale: Floats  # (n,)

    def deviation(self, rng: np.random.Generator) -> Floats:
        """What the open entries might differ by from their fills."""
        return self.law.deviation(rng, 2 * STEPS)[: len(self.table)] * self.scale

    def response(self, change: Floats) -> Floats:
        """A `change` in the ordinary readings, with the change that it makes in the fills."""
        start = _padded(change / self.scale, self.law.spectrum.bands.length, 0)
        return self.law.mean(start, start, 0.003, STEPS)[: len(change)] * self.scale

    def variance(self, deviations: list[Floats]) -> Floats:
        """The fills' mean squared error, steadied by that of gaps at the same station that are as hard to fill."""
        squares = np.mean(np.square(deviations), axis=0)
        is_open = squares > 0
        times = np.arange(len(squares))[:, None]
        before = times - np.maximum.accumulate(np.where(is_open, -len(times), times))
        after = np.minimum.accumulate(np.where(is_open, 2 * len(times), times)[::-1])[::-1] - times
        depth = np.digitize(np.minimum(before, after), [1, 2, 4, 10])
        kinds = 2 * (5 * np.arange(squares.shape[1]) + depth) + (is_open.mean(axis=1, keepdims=True) > 0.8)
        pooled = np.bincount(kinds.ravel(), squares.ravel()) / np.maximum(np.bincount(kinds.ravel()), 1)
        return np.asarray(squares + (pooled[kinds] - squares) * POOLED_DRAWS / (POOLED_DRAWS + len(deviations)))


def complete(
    table: Floats, kernels: Floats, rng: np.random.Generator, ordered: bool = True, doubt: Floats | float = 0.0
) -> Completion:
    """Fill the NaN of `table`, in which every station has a reading. `doubt` is the readings' extra variance."""
    times = len(table)
    padding = min(times // 32 + 1, PADDING) * ordered
    length = FOLDS * fft.next_fast_len(max(-(-(times + padding) // FOLDS), 4))
    gross = spikes.gross_errors(table)
    centre, scale = _standardization(np.where(gross, np.nan, table))
    readings = _padded(np.clip((table - centre) / scale, -1e6, 1e6), length, np.nan)
    read, gross = ~np.isnan(readings), _padded(gross, length, 0) > 0
    extra = np.where(read, _padded(doubt / scale**2 + np.zeros(table.shape), length, 0), np.inf)
    ordinary = extra == 0
    typical = ordinary & (readings != np.nanmin(readings, axis=0))  # a dry spell says nothing of the size of showers

    fill = first_fill(np.where(gross, np.nan, readings), ordered)
    outliers, eligible, events = gross, ordinary, np.zeros_like(fill)
    if ordered:
        excess = spikes.excess(np.where(read, readings, fill))
        alone, shared = spikes.jumps(excess, ordinary, kernels[0])
        outliers, eligible = (gross | alone) & ~shared, ordinary & ~shared
        events = (event_maps(excess * scale, ordinary & ~outliers, shared, kernels) / scale).astype(np.float32)
    if (outliers != gross).any() or events.any():
        readings = readings - events
        fill = first_fill(np.where(outliers, np.nan, readings), ordered)
    trend = np.zeros_like(fill)
    if ordered and (trend := end_to_end(fill, np.flatnonzero(read.any(axis=1)), length - times + 1)).any():
        readings = readings - trend
        fill = first_fill(np.where(outliers, np.nan, readings), ordered)
    readings, blank = np.nan_to_num(readings), read.mean(axis=1) <= BLANK

    bands, prior = (
        Bands.of(length, ordered),
        Prior(kernels, (1 / scale / np.mean(scale**-2) ** 0.5).astype(np.float32), testable(blank)),
    )
    spectrum = fit_spectrum([fill - fill.mean(axis=0)], bands, prior, None)
    parts: list[Floats] = []
    for _ in range(_rounds(1 - float(np.mean(ordinary[read.any(axis=1)])))):
        means = fill.mean(axis=0)
        spectrum = fit_spectrum([fill - means, *parts], bands, prior, spectrum)
        if parts:
            outliers = _judged(spectrum, fill - means, readings - fill, outliers, eligible, typical) | gross & ~ordinary
            fill = np.where(ordinary & ~outliers, readings, fill)
        law = Conditional.of(spectrum, np.where(outliers, np.inf, extra))
        mean = partial(law.mean, fill - means, readings - means, 0.03, STEPS)
        centred, deviation = parallel.call_all(mean, partial(law.deviation, rng, STEPS))
        fill, parts = means + centred, [deviation]

    means = fill.mean(axis=0)
    whole = fit_spectrum([fill - means, *parts], bands, prior, spectrum, crossed=False)
    last = Conditional.of(whole, np.where(outliers, np.inf, extra))
    fill = means + last.mean(fill - means, readings - means, 0.01, LAST_STEPS)
    filled = np.where((ordinary & ~outliers)[:times], table, centre + scale * (fill + trend + events)[:times])
    return Completion(filled, outliers[:times], law, scale)


def _rounds(open_share: float) -> int:
    """EM gains the share that is read in each round. A table without gaps is fitted only to find its outliers."""
    return 3 if open_share < 0.01 else round(ROUNDS / max(1 - open_share, 0.2))


def _judged(spectrum: CrossSpectrum, fill: Floats, misfit: Floats, aside: Mask, read: Mask, typical: Mask) -> Mask:
    """The outliers anew. Readings that were set `aside` are judged by their `misfit` to the fill, and may return."""
    left_out = (spectrum @ fill) / spectrum.own_precision().mean(axis=0)
    return spikes.lone(np.where(aside, misfit, left_out), read, typical, aside)


def _standardization(table: Floats) -> tuple[Floats, Floats]:
    """Each station's mean, and its standard deviation drawn a little towards that of a typical station."""
    counts = np.sum(~np.isnan(table), axis=0)
    centre = np.nansum(table, axis=0) / np.maximum(counts, 1)
    squares = np.nansum((table - centre) ** 2, axis=0)
    typical = np.median((squares / np.maximum(counts - 1, 1))[squares > 0]) if squares.any() else 1.0
    return centre, np.sqrt((squares + 2 * typical) / (counts + 1) + 0.05 * typical)


def _padded(table: Floats | Mask, length: int, value: float) -> Floats:
    return np.pad(table.astype(np.float32), ((0, length - len(table)), (0, 0)), constant_values=value)
