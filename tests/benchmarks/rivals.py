"""Other denoisers, each told σ = 1 and given its best parameter for each draw by a look at the truth."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.spatial import cKDTree


def gaussian_knn(points, k=7):
    distances, found = cKDTree(points).query(points, range(2, k + 2))
    weights = np.exp2(-((distances / distances[:, -1].mean()) ** 2))
    directed = sp.csr_array((weights.ravel(), (np.arange(len(points)).repeat(k), found.ravel())), (len(points),) * 2)
    return directed.maximum(directed.T)


def low_pass(frequencies, modes, noisy):
    """Heat, Tikhonov and squared Tikhonov filters."""
    spectrum = modes.T @ noisy
    for x in np.geomspace(0.1, 1e5, 50)[:, None] * frequencies:
        yield from (modes @ (gain[:, None] * spectrum) for gain in (np.exp(-x), 1 / (1 + x), 1 / (1 + x**2)))


def wavelets(frequencies, modes, noisy):
    """Soft and James–Stein thresholding in a dyadic tight frame whose coarsest band is kept."""
    octave = np.clip(np.log2(np.maximum(frequencies, 1e-12)) + 7, 0, 7)
    gains = np.cos(np.pi / 2 * np.clip(octave - np.arange(8)[:, None], -1, 1))[:, :, None]
    coefficients, norms = modes @ (gains * (modes.T @ noisy)), np.sqrt(modes**2 @ gains**2)
    norms[0] = 0
    for t in np.linspace(0.25, 4, 16):
        ratio = t * norms / np.maximum(abs(coefficients), 1e-12)
        for power in (1, 2):
            yield modes @ (gains * (modes.T @ (coefficients * np.maximum(1 - ratio**power, 0)))).sum(axis=0)


def total_variation(adjacency, noisy):
    """argmin ‖x - y‖²/2 + penalty·Σ w|x_i - x_j|, by accelerated projected gradients on the dual."""
    edges = sp.triu(adjacency).tocoo()
    signs, numbers = np.repeat([1.0, -1.0], edges.nnz), np.tile(np.arange(edges.nnz), 2)
    gradient = sp.csr_array((signs, (numbers, np.r_[edges.row, edges.col])), (edges.nnz, len(noisy)))
    divergence = gradient.T.tocsr()
    step = 1 / (abs(gradient) @ abs(gradient).sum(axis=0))[:, None]
    flow = np.zeros((edges.nnz, noisy.shape[1]))
    for penalty in np.geomspace(0.03, 10, 20):
        limit, ahead = penalty * edges.data[:, None] / edges.data.max(), flow
        for iteration in range(400):
            moved = np.clip(ahead + step * (gradient @ (noisy - divergence @ ahead)), -limit, limit)
            ahead, flow = moved + iteration / (iteration + 3) * (moved - flow), moved
        yield noisy - divergence @ flow


def best_errors(case, noisy):
    """Each rival's mean squared error."""
    adjacency = gaussian_knn(case.points) if case.adjacency is None else case.adjacency
    eigenvalues, modes = scipy.linalg.eigh(np.diag(adjacency.sum(axis=1)) - adjacency.toarray(), driver="evd")
    frequencies = np.maximum(eigenvalues / eigenvalues[-1], 0)
    rivals = {
        "low-pass": low_pass(frequencies, modes, noisy),
        "wavelets": wavelets(frequencies, modes, noisy),
        "total variation": total_variation(adjacency, noisy),
    }
    return {
        name: np.min([np.mean((estimate - case.truth[:, None]) ** 2, axis=0) for estimate in estimates], axis=0).mean()
        for name, estimates in rivals.items()
    }
