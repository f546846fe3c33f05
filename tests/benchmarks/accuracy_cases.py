"""Denoising cases that were written before the default method, and are run only to check it. σ is 1 in all."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True)
class Case:
    name: str
    truth: np.ndarray
    points: np.ndarray | None = None
    adjacency: sp.csr_array | None = None


def undirected(rows, columns, n):
    matrix = sp.csr_array((np.ones(len(rows)), (rows, columns)), shape=(n, n))
    matrix = sp.triu(matrix + matrix.T, 1).sign()
    return sp.csr_array(matrix + matrix.T)


def curves(rng):
    t = rng.random(1200)
    helix = np.c_[np.cos(18 * t), np.sin(18 * t), 3 * t]
    heights = np.array([0, 4, -2, 3, 8, 5, -1, 2.0])
    yield Case("helix, steps", heights[np.searchsorted([0.1, 0.17, 0.35, 0.5, 0.56, 0.7, 0.88], t)], helix)
    yield Case("helix, chirp", 3 * np.sin(60 * t**2), helix)


def volumes(rng):
    cube = rng.random((2000, 3))
    yield Case("cube, ball", 5.0 * (np.linalg.norm(cube - 0.45, axis=1) < 0.35), cube)
    yield Case("cube, smooth", 4 * np.cos(3 * cube[:, 0] + 2 * cube[:, 1]) * cube[:, 2] + 2 * cube[:, 1], cube)
    kind = rng.integers(8, size=1600)
    latent = rng.normal(size=(1600, 4))
    cells = 2.5 * rng.normal(size=(8, 30))[kind] + latent @ rng.normal(size=(4, 30)) / 2
    cells += 0.3 * rng.normal(size=cells.shape)
    yield Case("30-d clusters, gradient", 3 * rng.normal(size=8)[kind] + latent[:, 0] * (kind < 4), cells)


def networks(rng):
    n, size = 1500, 150
    rows = rng.integers(n, size=5 * n)
    inside = rows // size * size + rng.integers(size, size=len(rows))
    columns = np.where(rng.random(len(rows)) < 0.9, inside, rng.integers(n, size=len(rows)))
    yield Case("communities", np.repeat(3 * rng.normal(size=n // size), size), adjacency=undirected(rows, columns, n))

    ends = [0, 1]
    for vertex in range(2, n):
        for chosen in rng.integers(len(ends), size=2):
            ends += [vertex, ends[chosen]]
    hubs = undirected(ends[::2], ends[1::2], n)
    spread = rng.normal(size=n)
    for _ in range(12):
        spread = (spread + hubs @ spread / hubs.sum(axis=1)) / 2
    yield Case("hubs, diffusion", 2 * spread / spread.std(), adjacency=hubs)


def pixels():
    side = 44
    number = np.arange(side**2).reshape(side, side)
    grid = undirected(np.r_[number[:-1].flat, number[:, :-1].flat], np.r_[number[1:].flat, number[:, 1:].flat], side**2)
    x, y = np.indices((side, side)).reshape(2, -1) / side
    shapes = 4.0 * (np.hypot(x - 0.35, y - 0.4) < 0.22) - 3 * ((abs(x - 0.7) < 0.12) & (abs(y - 0.6) < 0.3))
    yield Case("pixels, shapes", shapes, adjacency=grid)
    yield Case("pixels, shaded", shapes + 6 * x * y + 1.5 * np.sin(14 * y), np.c_[x, y])


def contrasts(rng):
    a, b = 2 * np.pi * rng.random((2, 1500))
    torus = np.c_[(2 + np.cos(b)) * np.cos(a), (2 + np.cos(b)) * np.sin(a), np.sin(b)]
    patch = np.linalg.norm(torus[:, None] - torus[:7], axis=2).argmin(axis=1) % 3
    for contrast in (1, 3, 10):
        yield Case(f"torus, patches of {contrast}σ", contrast * patch.astype(float), torus)


def cases():
    rng = np.random.default_rng(2027)
    return [*curves(rng), *volumes(rng), *networks(rng), *pixels(), *contrasts(rng)]
