"""The false alarms of `scales`, and the patches that it finds beside Moran's I, on made-up spots.

`python tests/benchmarks/scale_power.py`
"""

import numpy as np

import tightframe_cli as tf

SIDE, COLUMNS, WITH_PATCHES = 45, 3000, 500
POINTS = np.array([(column + row % 2 / 2, 0.866 * row) for column in range(SIDE) for row in range(SIDE)])
PATCHES = (1.6, 4, 1), (2.3, 3, 0.5), (2.3, 3, 1), (3.6, 2, 1), (13, 1.2, 1)  # radius, fold and mean count


def false_alarms(frame, depth, rng):
    print("| Without structure | p < 0.5 | p < 0.05 | p < 0.01 | p < 0.001 |\n" + "|---" * 5 + "|")
    shape = len(POINTS), COLUMNS
    cases = {
        "Gaussian noise": rng.normal(size=shape),
        "Cauchy noise, 30% missing": np.where(rng.random(shape) < 0.3, np.nan, rng.standard_cauchy(shape)),
        "Poisson counts, mean 0.02": rng.poisson(0.02 * depth, shape),
        "Poisson counts, mean 2": rng.poisson(2 * depth, shape),
        "Negative binomial, mean 2, dispersion 2": rng.poisson(depth * rng.gamma(0.5, 4, shape)),
        "Gaussian, three times larger in a third": rng.normal(size=shape) * np.where(POINTS[:, :1] < SIDE / 3, 3, 1),
    }
    for name, values in cases.items():
        p = tf.scales(frame, values).p
        print(f"| {name} | {' | '.join(f'{np.mean(p < level):.3f}' for level in (0.5, 0.05, 0.01, 0.001))} |")


def patches(frame, depth, rng):
    print("| Spots in the patch | Fold | Mean count | `scales` | Moran's I |\n" + "|---" * 5 + "|")
    for radius, fold, mean in PATCHES:
        inside = np.linalg.norm(POINTS[:, None] - rng.choice(POINTS, WITH_PATCHES), axis=2) < radius
        rates = np.pad(np.where(inside, fold, 1), [(0, 0), (0, 3 * WITH_PATCHES)], constant_values=1)
        counts = rng.poisson(mean * depth * rates)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        residuals = (counts - expected) / np.sqrt(expected)
        moran = np.sum(residuals * (frame.adjacency @ residuals), axis=0) / np.sum(residuals**2, axis=0)
        scores = -tf.scales(frame, counts).log_p, moran
        found = (np.mean(each[:WITH_PATCHES] > np.quantile(each[WITH_PATCHES:], 0.95)) for each in scores)
        print(f"| {inside.sum(axis=0).max()} | {fold} | {mean} | {' | '.join(f'{share:.0%}' for share in found)} |")


def main():
    rng, frame = np.random.default_rng(0), tf.build_frame(POINTS)
    depth = np.exp(0.7 * np.sin(6 * POINTS[:, :1] / SIDE) + 0.4 * rng.normal(size=(len(POINTS), 1)))
    false_alarms(frame, depth / depth.mean(), rng)
    print()
    patches(frame, depth / depth.mean(), rng)


if __name__ == "__main__":
    main()
