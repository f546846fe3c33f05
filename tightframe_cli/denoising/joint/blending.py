"""Mixing the candidates for a table of times by stations by SURE, with weights for each band of frequency.

Every candidate is computed for a stack of runs, (runs, times, stations), in units of the noise. Some runs carry a small
probe, from which the divergence is measured (Ramani et al. 2008). Where the table has gaps, they hold random draws
from their conditional law, since the candidates expect noise everywhere. Two opposite draws cancel in the mean.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.adaptive.mixing import minimize_on_simplex
from tightframe_cli.denoising.joint import shrinkers
from tightframe_cli.denoising.joint.shrinkers import from_cosines, to_cosines
from tightframe_cli.execution import parallel

NUDGE = 0.3  # the size of a probe
PROBED, MOST_PROBES = 10_000, 6  # small tables get more probes, until these cover so many readings
RIDGE = 10.0  # on the weights, in units of σ²: it spreads them where SURE cannot tell candidates apart
STRETCH = 1.25  # the most that the weights may sum to. Above 1, candidates that each remove too little can add up


def random_probes(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    count = min(-(-PROBED // (shape[0] * shape[1])), MOST_PROBES)
    return rng.choice(np.array([-NUDGE, NUDGE], np.float32), (count, *shape))


@dataclass(frozen=True, eq=False)
class Runs:
    """The first runs are the first draw with each probe, the next is that draw itself, and any last is its opposite."""

    tables: Floats
    probes: Floats  # (probes, times, stations), and 0 off the readings
    read: Mask

    def plain(self, stack: Floats) -> Floats:
        """What a stack of results says of the table itself."""
        return np.asarray(stack[len(self.probes) :].mean(axis=0))

    def slopes(self, stack: Floats, probes: Floats | None = None) -> Floats:
        """Each entry's derivative by its own reading. They are very noisy, and only sums of many mean anything."""
        count, probes = len(self.probes), self.probes if probes is None else probes
        return np.asarray(np.mean((stack[:count] - stack[count]) * probes, axis=0) / NUDGE**2)


def best_changes(runs: Runs, kernels: Floats) -> Floats:
    """For each run, what the best mix adds to it. A first mix is the pilot of two more candidates."""
    tables = runs.tables - runs.tables.mean(axis=1, keepdims=True)
    modes = np.linalg.eigh(kernels[1])[1][:, ::-1]

    def changes(*candidates: Callable[[int], Floats]) -> list[Floats]:
        def change(candidate: Callable[[int], Floats]) -> Floats:
            return to_cosines(np.array([candidate(run) for run in range(len(tables))]) - tables)

        return parallel.map_all(change, candidates)

    found = changes(
        lambda run: 0 * tables[run],
        lambda run: shrinkers.low_rank(tables[run]),
        lambda run: shrinkers.low_rank_by_band(tables[run]),
        lambda run: shrinkers.by_map_modes(tables[run], modes),
        lambda run: shrinkers.by_neighbours(tables[run], kernels[0]),
    )
    pilots = tables + _mixed(runs, found)
    found += changes(
        lambda run: shrinkers.by_pilot_spectrum(tables[run], pilots[run]),
        lambda run: shrinkers.by_regimes(tables[run], pilots[run]),
    )
    return _mixed(runs, found)


def _mixed(runs: Runs, changes: Sequence[Floats]) -> Floats:
    """From the cosine coefficients of the candidates' changes. SURE is ‖change‖² + 2·div(change), up to a constant."""
    plain, probes = np.array([runs.plain(change) for change in changes]), to_cosines(runs.probes)
    if not runs.read.all():
        plain = to_cosines(from_cosines(plain, len(runs.read)) * runs.read)
    by_frequency = plain.swapaxes(0, 1)
    products = (by_frequency @ by_frequency.mT).astype(float)
    divergences = np.array([runs.slopes(change, probes).sum(axis=1, dtype=float) for change in changes])
    weights = np.zeros(divergences.shape)
    for window in shrinkers.octaves(len(products), 2) ** 2:
        weights += np.outer(_least_risk(np.tensordot(window, products, 1), divergences @ window), window)
    factors = weights.astype(plain.dtype)[:, :, None]
    mixed = sum(factor * change for factor, change in zip(factors, changes, strict=True))
    return from_cosines(np.asarray(mixed), len(runs.read))


def _least_risk(products: Floats, divergences: Floats) -> Floats:
    """The weights, none negative. The input itself takes the share of the simplex that the candidates leave."""
    quadratic = np.pad(products + np.diag(RIDGE + 1e-5 * products.diagonal()), (1, 0)) * STRETCH**2
    quadratic[0, 0] = 1e-3
    start = np.eye(len(quadratic))[0]
    return STRETCH * minimize_on_simplex(quadratic, STRETCH * np.r_[0, divergences], start)[1:]
