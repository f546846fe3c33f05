"""Atom norms without the atoms: ‖Ψ‖² = E⟨Ψ, z⟩² for a vector z of random signs.

Probing is the largest cost of a frame. So the probes are few, and what they leave of noise is filtered out.
"""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.execution import parallel
from tightframe_cli.operators.recurrence import Recurrence

LARGE = 2**17  # vertices, from which probing takes a third of a run
SAMPLE = 2**14  # vertices from which the filter is learned


def probes_in_a_set(n: int) -> int:
    """Halving them raised the error of thresholding by 0 to 2.5%, on five large made-up graphs."""
    return 4 if n < LARGE else 2


def estimate_norms(recurrence: Recurrence, polynomials: Floats, degrees: Floats, seed: int) -> Floats:
    """‖Ψ‖ for the atoms of each of the `polynomials`, band by band."""
    first, second = _probe(recurrence, polynomials, np.random.default_rng([seed, 4]))
    return np.sqrt(_wiener_mean(first, second, degrees)).ravel()


def _probe(recurrence: Recurrence, polynomials: Floats, rng: np.random.Generator) -> Floats:
    """Two unbiased estimates of ‖Ψ‖², (2, bands, n), each from probes that share the vertices out between them."""
    n = recurrence.doubled.shape[0]
    count = probes_in_a_set(n)
    choices = np.concatenate([np.eye(count), -np.eye(count)], dtype=np.float32)
    probes = choices.take(rng.integers(len(choices), size=2 * n, dtype=np.uint8), axis=0).reshape(n, -1)
    coefficients = recurrence.expand(polynomials, probes, "Atom norms").reshape(len(polynomials), 2 * n, count)
    squares = np.empty((2, len(polynomials), n), np.float32)

    def add_up(band: int) -> None:
        sums = np.square(coefficients[band], out=coefficients[band]) @ np.ones(count, np.float32)
        squares[:, band] = sums.reshape(n, 2).T

    parallel.map_all(add_up, range(len(polynomials)))
    return squares


def _wiener_mean(first: Floats, second: Floats, degrees: Floats) -> Floats:
    """The mean of two independent estimates (bands, n), less the part of its noise that can be told.

    A vertex's norms go with each other and with its degree, and the noise, which the estimates' difference shows, does
    not. Cube roots make that noise nearly Gaussian. Each band keeps its total.
    """
    mean, level = (first + second) / 2, np.log(np.maximum(degrees / (degrees.mean() or 1), 1e-3), dtype=np.float32)

    def features(part: slice) -> Floats:
        return np.vstack([np.cbrt(mean[:, part]), *(level[part] ** power for power in range(4))])

    sample = slice(None, None, 1 + len(degrees) // SAMPLE)
    seen, noise = features(sample).astype(float), (np.cbrt(first[:, sample]) - np.cbrt(second[:, sample])) / 2
    gains = _noise_gains(seen, noise).astype(np.float32)
    cleaned = np.empty_like(mean)

    def clean(part: slice) -> None:
        known = features(part)
        roots = np.clip(known[: len(mean)] - gains @ known, known[: len(mean)] / 2, 2 * known[: len(mean)])
        cleaned[:, part] = roots * roots * roots

    parallel.for_slices(clean, len(degrees), 2**13)
    return np.asarray(cleaned * (mean.sum(axis=1) / np.maximum(cleaned.sum(axis=1), 1e-30))[:, None])


def _noise_gains(seen: Floats, noise: Floats) -> Floats:
    """The matrix that takes a column of `seen` to the noise in its first rows, which is distributed as `noise` is."""
    variances, axes = np.linalg.eigh(seen @ seen.T)
    kept = variances > 1e-9 * variances[-1]
    whiten, colour = (axes[:, kept] * variances[kept] ** power for power in (-0.5, 0.5))
    white_noise = whiten[: len(noise)].T @ noise
    shares, turns = np.linalg.eigh(white_noise @ white_noise.T)
    # On few vertices, chance can make the noise in some direction seem more than all there is.
    return np.asarray(colour[: len(noise)] @ (turns * np.minimum(shares, 1)) @ turns.T @ whiten.T)
