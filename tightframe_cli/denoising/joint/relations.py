"""Which columns without an order gain from each other.

Rotating columns to their principal components pays if it lowers the error of a simple denoiser. That one works in a
Haar basis along a chain through the points, which costs next to nothing and, like the default method, sees jumps.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.joint.bulk import column_levels, contrasts, optimal_gains, principal_axes
from tightframe_cli.denoising.joint.cokriging import Cokriging, along_chain
from tightframe_cli.denoising.observations import Observations

MANY_COLUMNS = 8  # from here on, what the columns share at a single point is signal; fewer cannot tell it from noise
FEWEST_READINGS = 4
SAMPLED_ROWS = 1024
GROUP = 8  # neighbouring coefficients, which are shrunk together
ACTIVE = 2.5  # the mean square up to which a group is dropped; noise exceeds it 1% of the time
PAYS = 0.3  # the share of the error that a rotation must save; fitted on made-up maps, with and without jumps
RESTING = 1e-3  # a median distance from the median, over the largest tenth's
CLEAR = 1.4  # times the edge of the noise's bulk, past which a component is no error of the levels
LOW_RANK = 0.4  # components per column. With more, the default gains less by a rotation than the Haar basis does
FEW_POINTS = 30  # up to which it gains all the same, since the points say little of each other
HELPS = 0.1  # the share of a column's local variance that the others must explain to fill its gaps


@dataclass(frozen=True, eq=False)
class Relations:
    rotated: Mask  # (s,) the columns that are denoised as principal components
    helped: Mask  # (s,) other columns, whose gaps are filled with the rest's help
    usable: Mask  # (s,) the columns that vary
    levels: Floats  # (s,) of the noise, at a row of weight 1
    row_weights: Floats  # (n,)

    @classmethod
    def of(cls, block: Observations, edges: Sparse, chain: Indices) -> "Relations":
        values, observed = block.values, block.observed
        highest, lowest = np.fmax.reduce(values), np.fmin.reduce(values)
        usable = (observed.sum(axis=0) >= FEWEST_READINGS) & (highest > lowest)
        rotated, helped, levels = np.zeros_like(usable), np.zeros_like(usable), np.zeros(len(usable))
        if usable.sum() < 2 or not edges.nnz:
            return cls(rotated, helped, usable, levels, np.ones(len(values)))
        block = block if usable.all() else block.columns(usable)
        row_weights, column_weights, is_separable = _factors(block)
        partial = partial_gaps(block)

        if is_separable and (usable.sum() >= MANY_COLUMNS or not partial.any()):
            chain = chain[block.observed[chain].any(axis=1)]
            chained = block.values[chain]
            filled = along_chain(chained, np.arange(len(chain)))
            own = block.noise.sigma / np.sqrt(column_weights) if block.noise.sigma else _noise_levels(chained, filled)
            levels[usable], rotated[usable] = own, _worth_rotating(filled, own)
            if rotated.sum() < (MANY_COLUMNS if partial.any() else 2):
                rotated[:] = False
        if (partial & ~rotated[usable]).any():
            helped[usable] = partial & ~rotated[usable] & (Cokriging.fit(edges, block.values).explained > HELPS)
        return cls(rotated, helped, usable, levels, row_weights)


def partial_gaps(block: Observations) -> Mask:
    """The columns with a gap at a point where another has a reading."""
    observed = block.observed
    return np.asarray((~observed & observed.any(axis=1, keepdims=True)).any(axis=0))


def _factors(block: Observations) -> tuple[Floats, Floats, bool]:
    """The weights as a product of one per row and one per column, and whether that is near enough for a rotation."""
    weights, observed = block.weights, block.observed
    if weights.max() == weights.min(where=observed, initial=np.inf):
        return np.ones(len(weights)), np.full(weights.shape[1], weights.max()), True
    by_column = weights.sum(axis=0) / observed.sum(axis=0)
    by_row = np.sum(weights / by_column, axis=1) / np.maximum(observed.sum(axis=1), 1)
    misfit = np.log(weights[observed] / np.outer(by_row, by_column)[observed])
    return np.where(by_row > 0, by_row, 1), by_column, bool(np.std(misfit) < 0.3)


def _noise_levels(chained: Floats, filled: Floats) -> Floats:
    """From the steps along the chain or, if it is lower, from what the other columns cannot explain."""
    step = 1 + len(chained) // SAMPLED_ROWS
    steps = (filled[1::step] - filled[:-1:step][: len(filled[1::step])]) / 2**0.5
    fresh = np.where(np.isnan(chained[1::step]), np.nan, abs(steps))
    alone = np.nanmedian(np.where(np.isnan(fresh).all(axis=0), 0, fresh), axis=0) / 0.6745
    alone = np.maximum(alone, 1e-6 * filled.std(axis=0))
    if chained.shape[1] < MANY_COLUMNS:
        return np.asarray(alone)
    # A gap's rough fill is a poor reading, so this errs upward where there are gaps. `Components` measures it again.
    together = column_levels(alone * ((steps / alone).clip(-6, 6) if step > 1 else contrasts(_centred(filled, alone))))
    return np.asarray(np.clip(together, 1e-6 * alone, (1.1 + 4 / len(steps) ** 0.5) * alone))


def _centred(table: Floats, levels: Floats) -> Floats:
    """In units of the levels, with the most extreme values cut off."""
    scaled = (table - np.median(table, axis=0)) / levels
    bound = 3 * np.quantile(abs(scaled), 0.95, axis=0, method="lower") + 6
    return np.asarray(scaled.clip(-bound, bound))


def _worth_rotating(filled: Floats, levels: Floats) -> Mask:
    sample = filled[:: 1 + len(filled) // SAMPLED_ROWS]
    centre, bound = np.median(sample, axis=0), abs(_centred(sample, levels)).max(axis=0)
    coefficients = _haar_details(((filled - centre) / levels).clip(-2 * bound, 2 * bound))
    # A column that mostly rests at one value has no noise level to be scaled by.
    distances = abs(sample - centre)
    chosen = np.asarray(np.median(distances, axis=0) > RESTING * np.quantile(distances, 0.9, axis=0))
    if chosen.sum() < 2:
        return np.zeros_like(chosen)
    risk, freedom = _risk(coefficients)
    for _ in range(2):  # the second time without the columns that lose
        gains = risk[chosen] - _risk(coefficients[:, chosen], rotate=True)[0]
        if not (loses := gains < -2 * np.sqrt(freedom[chosen] + GROUP)).any():
            break
        if loses.sum() > len(loses) - 2:
            return np.zeros_like(chosen)
        chosen[chosen], gains = ~loses, gains[~loses]
    squares = principal_axes(coefficients[:, chosen])[0]
    rank = np.count_nonzero(optimal_gains(squares / CLEAR, len(coefficients), len(gains)))
    # Among many unrelated maps some are alike by chance, so a selection must be all the more plainly of low rank.
    if len(gains) >= MANY_COLUMNS and len(filled) > FEW_POINTS and rank > LOW_RANK * len(gains) * chosen.mean() ** 2:
        return np.zeros_like(chosen)
    return np.asarray(chosen & (gains.sum() > PAYS * freedom[chosen].sum() + GROUP))


def _haar_details(table: Floats) -> Floats:
    """From coarse to fine. Rows that are left over at a level are dropped."""
    details = []
    while len(table) > 1:
        first, second = table[:-1:2], table[1::2]
        details.append((first - second) / 2**0.5)
        table = (first + second) / 2**0.5
    return np.concatenate(details[::-1])


def _risk(coefficients: Floats, rotate: bool = False) -> tuple[Floats, Floats]:
    """For each column, SURE up to a constant and the degrees of freedom, for block James–Stein shrinkage (Cai 1999)."""
    count, width = coefficients.shape
    axes, by_chance = np.eye(width), np.ones(width)
    if rotate:  # the axes are fitted to the noise too, which makes it look stronger along the first ones
        squares, axes = principal_axes(coefficients)
        by_chance = np.clip(squares / count, 1, (1 + np.sqrt(width / count)) ** 2)
    scores = coefficients @ axes if rotate else coefficients
    starts = np.arange(0, max(count - GROUP // 2, 1), GROUP)
    sizes = np.diff(starts, append=count)
    losses = np.minimum(ACTIVE * by_chance * sizes[:, None] / (np.add.reduceat(scores**2, starts) + 1e-300), 1)
    freedom = np.sum((losses < 1) * (sizes[:, None] * (1 - losses) + 2 * losses), axis=0)
    removed = scores * np.repeat(losses, sizes, axis=0)
    if rotate:  # each component that holds a signal costs a loading in each column
        loadings = np.minimum(freedom / (GROUP + 0.01 * count), 1).sum()
        removed, freedom = (
            coefficients - (scores - removed) @ axes.T,
            axes**2 @ freedom + loadings * (1 - loadings / width),
        )
    return np.sum(removed**2, axis=0) + 2 * freedom, freedom
