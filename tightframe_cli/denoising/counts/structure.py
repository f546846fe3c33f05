"""Whether a gene varies with the cells' scores at all. One that does not is left flat, so that nothing is invented."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.factors import Factors

# The share of genes without structure that pass is (FEW_MOLECULES / molecules)², within these bounds. A strict test
# would flatten most rare genes for want of power. Fitted on spatial data.
FEW_MOLECULES, FALSE_ALARMS = 50, (0.002, 0.3)
# A pattern is kept whole only at a p-value this many times below that share, so a gene that passes by chance keeps
# about a fifth of it. Fitted on droplet and spatial data with made-up flat genes.
CONVINCING = 100


@dataclass(frozen=True, eq=False)
class ScoreTest:
    """Rao's test of depth × mean, with each direction weighted by how much genes vary along it (Goeman et al. 2006)."""

    directions: Floats  # (n, k) float32: centred and uncorrelated when cells are weighted by depth
    influence: Floats  # (rank - 1, k): takes a gene's loadings to its own pull on the scores, per unit of rate
    depth: Floats
    scale: float  # with `freedom`, Satterthwaite's approximation to a weighted sum of χ² variables
    freedom: float

    @classmethod
    def of(cls, scores: Factors, depth: Floats, precision: Floats) -> "ScoreTest":
        shares = depth / depth.sum(dtype=float)
        centred = scores.mean[:, 1:] - shares @ scores.mean[:, 1:]
        root = np.linalg.cholesky(np.linalg.inv(precision))
        variances, axes = np.linalg.eigh(root.T @ (centred.T * shares @ centred) @ root)
        weights = np.sqrt(np.maximum(variances, 1e-12))  # between equal weights and the prior's own
        basis = root @ axes / np.sqrt(weights)
        scale = (weights @ weights + 1e-30) / (weights.sum() + 1e-30)
        influence = (depth @ scores.variance[:, 1:])[:, None] * basis
        return cls((centred @ basis).astype(np.float32), influence, depth, scale, max(weights.sum() / scale, 1))

    def trust(self, residuals: Floats, rate: Floats, learned: Floats) -> Floats:
        """The share of each gene's fitted pattern that is kept, from 0 to 1.

        `residuals` (n, genes) are from depth × `rate`. `learned` has the loadings that moved the scores.
        """
        score = residuals.T @ self.directions - rate[:, None] * (learned[:, 1:] @ self.influence)
        molecules = rate * self.depth.sum(dtype=float)
        variance = np.maximum(np.einsum("ij,ij->j", residuals, residuals), molecules)
        level = np.clip((FEW_MOLECULES / (molecules + 1)) ** 2, *FALSE_ALARMS)
        chance = chdtrc(self.freedom, np.sum(score**2, axis=1) / (self.scale * variance + 1e-300))
        return np.asarray(np.clip(np.log(level / (chance + 1e-300)) / np.log(CONVINCING), 0, 1), np.float32)
