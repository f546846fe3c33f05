"""The default method for related columns without an order, such as colours or unlike quantities.

In units of their noise, the columns are rotated to principal components, and the single-column method denoises those
that hold a signal. Columns that would not gain from this are denoised alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.joint.bulk import (
    bulk_level,
    column_levels,
    contrasts,
    optimal_gains,
    pooled,
    principal_axes,
)
from tightframe_cli.denoising.joint.cokriging import Cokriging
from tightframe_cli.denoising.joint.fronts import in_blocks
from tightframe_cli.denoising.joint.relations import MANY_COLUMNS, SAMPLED_ROWS, Relations
from tightframe_cli.denoising.joint.shrinkers import low_rank
from tightframe_cli.denoising.joint.spikes import gross_errors
from tightframe_cli.denoising.method import Blocking, Denoised, Method
from tightframe_cli.denoising.noise.profile import NoiseKind
from tightframe_cli.denoising.observations import NoiseModel, Observations
from tightframe_cli.denoising.prediction.fills import Z95
from tightframe_cli.options import Noise

TRIED_COLUMNS = 4
CLOSE = 1.5  # times the estimated error of the rotation
QUIETER = 0.9  # times a column's noise level, below which the drift must bring that of the rest
MIXED = ("estimate", "risk", "error", "lower", "upper")
REFILLS = 12
CELL = 16  # points that are averaged in each further search for components
BEYOND_BULK = 1.1  # times the bulk's edge, which noise alone crosses now and then


@dataclass(frozen=True, eq=False)
class Components:
    alone: Method
    blocking: Blocking
    edges: Sparse
    chain: Indices  # through the vertices, with neighbours close together
    seed: int
    errors: bool

    def __call__(self, block: Observations) -> Denoised:
        relations = Relations.of(block, self.edges, self.chain)
        rotated, helped, parts = relations.rotated, relations.helped, []
        plain = ~rotated & ~helped
        if rotated.any():
            parts.append(self._checked(block.columns(rotated), relations.levels[rotated], relations.row_weights))
        if helped.any():
            parts.append(self._helped(block.columns(relations.usable), helped[relations.usable]))
        if plain.any():
            parts.append(in_blocks(self.alone, block.columns(plain)))
        order = np.concatenate([np.flatnonzero(chosen) for chosen in (rotated, helped, plain)])
        parts = [replace(part, clean=None, levels=None, probes=None, responses=None) for part in parts]
        return Denoised.joined(parts).columns(np.argsort(order))

    def _helped(self, block: Observations, helped: Mask) -> Denoised:
        """Kriging with an external drift: a gap gets the regression on the other columns, and a fill of the rest."""
        values = np.where(gross_errors(block.values), np.nan, block.values)
        model, own = Cokriging.fit(self.edges, values), block.columns(helped)
        table = model.filled(values, self.chain)
        drift = (table - model.unexplained(table))[:, helped]
        found = in_blocks(self.alone, own)
        rest = in_blocks(self.alone, replace(own, values=own.values - drift, noise=NoiseModel(Noise.GAUSSIAN)))
        # A drift that shares only the column's slopes brings its own noise along, and then the rest is the noisier.
        is_given = block.noise.sigma is not None
        plain = in_blocks(self.alone, replace(own, noise=NoiseModel(Noise.GAUSSIAN))) if is_given else found
        keep = own.observed | ~(rest.sigma < QUIETER * plain.sigma)
        shifts = {"estimate": drift} | ({"error": 0, "lower": drift, "upper": drift} if self.errors else {})
        return replace(found, **{k: np.where(keep, vars(found)[k], vars(rest)[k] + by) for k, by in shifts.items()})

    def _checked(self, block: Observations, levels: Floats, weights: Floats) -> Denoised:
        """Unrelated maps with jumps can look related, and their components have all their jumps at once.

        So a few columns are also denoised alone. If that comes close, all are, and the two results are mixed.
        """
        if block.noise.sigma == 0:
            return self._rotated(block, levels, weights)
        if len(levels) < MANY_COLUMNS:  # the single-column method measures the noise of few columns best
            apart = in_blocks(self.alone, block)
            if not (apart.sigma > 0).all():
                return apart
            together = self._rotated(block, levels if block.noise.sigma else apart.sigma, weights)
            return _mixed(together, apart)
        together = self._rotated(block, levels, weights)
        tried = np.linspace(0, len(levels) - 1, TRIED_COLUMNS).astype(int)
        if not np.sum(in_blocks(self.alone, block.columns(tried)).risk < CLOSE * together.risk[tried]) > 1:
            return together
        return _mixed(together, in_blocks(self.alone, block))

    def _rotated(self, block: Observations, levels: Floats, weights: Floats) -> Denoised:
        present, is_many = np.asarray(block.observed.any(axis=1)), len(levels) >= MANY_COLUMNS
        table, outliers = self._complete(block.values)
        read = (block.observed & ~outliers)[present]
        means = table[present].mean(axis=0)
        centred, weights = (table - means)[present], weights[present]
        if is_many and not read.all():
            centred = _refilled(centred, read, levels)
        if is_many and not block.noise.sigma:
            levels, weights = _levels_of_both(centred, read, levels, np.random.default_rng([self.seed, 5]))
        scaled, roots = centred / levels, np.sqrt(weights)[:, None]
        chain = (np.cumsum(present) - 1)[self.chain[present[self.chain]]]
        axes, gains = _signal_axes(scaled * roots, chain) if is_many else (principal_axes(scaled)[1], 1.0)

        scores, at_rows = np.full((len(table), axes.shape[1]), np.nan), np.ones((len(table), 1))
        scores[present], at_rows[present, 0] = scaled @ axes, weights
        score_weights = at_rows * np.maximum(np.mean(block.observed & ~outliers, axis=1, keepdims=True), 0.05)
        is_known = is_many or bool(block.noise.sigma)
        noise = NoiseModel(Noise.GAUSSIAN, 1.0 if is_known else None, despike=block.noise.despike and not is_many)
        found = in_blocks(self.alone, Observations.of(scores, noise, score_weights))
        loadings = axes * gains * levels[:, None]
        estimate = means + found.estimate @ loadings.T

        variance = levels**2 / at_rows if is_known else np.ones_like(at_rows) * (loadings**2 @ found.sigma**2)
        is_kept = outliers & (not block.noise.despike) | block.observed & ~outliers & (block.noise.sigma == 0)
        from_loadings = is_many * axes.shape[1] / len(scaled) * variance  # as in a regression on so many components
        kind = NoiseKind.GIVEN if block.noise.sigma else NoiseKind.PLACE
        result = Denoised(
            np.where(is_kept, block.values, estimate),
            np.sqrt(variance[present].mean(axis=0)) * (block.noise.sigma != 0),
            (
                loadings**2 @ np.where(np.isnan(found.risk), found.sigma**2, found.risk)
                + from_loadings[present].mean(axis=0)
            )
            * (block.noise.sigma != 0),
            outliers,
            noise=np.full(len(levels), str(NoiseKind.EVEN if weights.max() <= 2 * weights.min() else kind), object),
            noise_share=np.minimum(variance[present].mean(axis=0) / centred.var(axis=0), 1) * (block.noise.sigma != 0),
        )
        if found.error is None:
            return result
        error = found.error**2 @ loadings.T**2 + from_loadings
        half_width = Z95 * np.sqrt(error + variance)
        return replace(result, error=np.sqrt(error), lower=estimate - half_width, upper=estimate + half_width)

    def _complete(self, values: Floats) -> tuple[Floats, Mask]:
        """The table with its gaps and its outliers filled, and those outliers."""
        model, read = Cokriging.fit(self.edges, values), ~np.isnan(values)
        gross = gross_errors(values)
        table = model.filled(np.where(gross, np.nan, values), self.chain)
        outliers = model.lone(np.where(gross, values, table), read)
        if (outliers != gross).any():
            table = model.filled(np.where(outliers, np.nan, values), self.chain)
        return table, outliers


def _mixed(together: Denoised, apart: Denoised) -> Denoised:
    """Weighted by the inverse squares of their estimated errors, since the errors of the two go together in part."""
    ratios = np.nan_to_num(apart.risk / np.maximum(together.risk, 1e-300), nan=1.0) ** 2
    shares = 1 / (1 + np.sqrt(ratios * np.median(ratios)))
    pairs = {name: (vars(together)[name], vars(apart)[name]) for name in MIXED}
    return replace(together, **{name: a + shares * (b - a) for name, (a, b) in pairs.items() if a is not None})


def _refilled(centred: Floats, read: Mask, levels: Floats) -> Floats:
    """The gaps filled from the principal components, which fill better as the noise left in the table falls."""
    scaled = centred / levels
    for _ in range(REFILLS):
        means = scaled.mean(axis=0)
        level = max(bulk_level(contrasts(scaled)), 1e-9)
        scaled = np.where(
            read, scaled, means + level * low_rank((scaled - means) / level, variance=BEYOND_BULK / read.mean())
        )
    return np.asarray(scaled * levels)


def _levels_of_both(centred: Floats, read: Mask, levels: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The columns' noise levels and the rows' weights, from what the principal components leave at the readings."""
    step = 1 + len(centred) // (2 * SAMPLED_ROWS)
    squares, axes = principal_axes(centred / levels)
    rank = min(np.count_nonzero(optimal_gains(squares / BEYOND_BULK, *centred.shape)), len(squares) // 2)
    left_over = centred / levels - centred / levels @ axes[:, :rank] @ axes[:, :rank].T
    by_row = np.sqrt(np.sum(left_over**2 * read, axis=1) / np.maximum(read.sum(axis=1), 1))
    by_row = pooled(by_row + 0.01 * by_row.mean() + 1e-100, max(read.sum(axis=1).mean() - rank, 1))
    by_row /= np.sqrt(np.mean(by_row**2))
    sample, gaps = (centred / by_row[:, None])[::step], ~read[::step]
    noise, measured = gaps * rng.standard_normal(gaps.shape), levels * bulk_level(contrasts(sample / levels))
    for _ in range(3 if gaps.any() else 1):  # the fills lack the noise that the level is measured by
        measured = column_levels(contrasts(sample + measured * noise))
    return np.clip(measured, 0.01 * levels, 1.2 * levels), by_row**-2


def _signal_axes(scaled: Floats, chain: Indices) -> tuple[Floats, Floats]:
    """The axes that stand out of noise of level 1, with a factor each for the error of its own direction.

    A faint but smooth map stands out only once the points are averaged, so the search goes on in ever larger cells.
    """
    found: list[Floats] = []
    cells, factors = scaled[chain], []
    while len(cells) > 1:
        squares, axes = principal_axes(cells)
        gains = optimal_gains(squares / BEYOND_BULK, *cells.shape)
        count = max(np.count_nonzero(gains), not found)
        found.append(axes[:, :count])
        # The single-column method will itself apply about Wiener's gain.
        wiener = 1 - len(cells) / np.maximum(squares[:count], 1.01 * len(cells))
        factors.append(np.minimum(optimal_gains(squares[:count], *cells.shape) / wiener, 1))
        cells = cells[: len(cells) // CELL * CELL].reshape(-1, CELL, cells.shape[1]).sum(axis=1) / CELL**0.5
        cells = cells - cells @ found[-1] @ found[-1].T
    return np.hstack(found), np.concatenate(factors)
