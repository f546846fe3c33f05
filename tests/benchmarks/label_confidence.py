"""Calibration, suspect labels, suggestions and unlike units, on the data that come with scikit-learn.

`python tests/benchmarks/label_confidence.py`
"""

import numpy as np
from sklearn import datasets

import tightframe_cli as tf

DRAWS = 20


def random_labels(truth, count, rng):
    """A column for each draw."""
    ranks = rng.random((len(truth), DRAWS)).argsort(axis=0)
    return np.where(ranks < count, truth[:, None], np.nan)


def error(frame, truth, labels):
    return np.mean(tf.classify(frame, labels).estimate != truth[:, None], where=np.isnan(labels))


def calibration_errors(frame, truth, labels):
    """The expected calibration error in ten equal bins: its mean over the draws, and that of all draws together."""
    found = tf.classify(frame, labels)
    surplus = np.where(found.labelled, 0, found.confidence - (found.estimate == truth[:, None]))
    bins = np.minimum(10 * found.confidence, 9).astype(int)
    sums = np.array([np.bincount(own, each, 10) for own, each in zip(bins.T, surplus.T, strict=True)])
    return np.array([abs(sums).sum(), abs(sums.sum(axis=0)).sum()]) / np.isnan(labels).sum()


def marked_shares(frame, truth, count, rng):
    """Of the labels that were made wrong, a tenth of all, and of the others."""
    labels, classes = random_labels(truth, count, rng), truth.max() + 1
    wrong = ~np.isnan(labels) & (rng.random(labels.shape) < 0.1)
    labels[wrong] = (labels[wrong] + rng.integers(1, classes, wrong.sum())) % classes
    found = tf.classify(frame, labels)
    return found.suspect[wrong].mean(), found.suspect[found.labelled & ~wrong].mean()


def main():
    rng = np.random.default_rng(0)
    for load in datasets.load_wine, datasets.load_breast_cancer:
        points, truth = load(return_X_y=True)
        labels = np.full((len(truth), DRAWS), np.nan)
        for kind in np.unique(truth):
            labels[truth == kind] = random_labels(truth[truth == kind], 5, rng)
        print(f"{load.__name__}, five labels a class: {error(points, truth, labels):.1%} wrong")
    points, truth = datasets.load_digits(return_X_y=True)
    frame = tf.build_frame(points, frame="haar")
    print(
        "digits, 60 labels: calibration error", calibration_errors(frame, truth, random_labels(truth, 60, rng)).round(3)
    )
    for count in 60, 200:
        wrong, right = marked_shares(frame, truth, count, rng)
        print(f"digits, {count} labels: {wrong:.0%} of the wrong ones are marked, and {right:.1%} of the others")
    first = random_labels(truth, 10, rng)
    more = np.where(tf.classify(frame, first, suggest=20).suggested, truth[:, None], first)
    print(f"digits, 10 random and 20 suggested labels: {error(frame, truth, more):.1%} wrong")
    print(f"digits, 30 random labels: {error(frame, truth, random_labels(truth, 30, rng)):.1%} wrong")


if __name__ == "__main__":
    main()
