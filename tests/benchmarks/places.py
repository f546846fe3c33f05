"""Estimates at other places, with intervals: `python tests/benchmarks/places.py [clouds] [million] [quick]`.

`clouds` runs beside GPBoost 1.8 where that is installed. `quick` runs both jobs on a twenty-fifth of the
readings. The fields are made up, with a fixed seed.
"""

import contextlib
import importlib.util
import sys
import tempfile

import numpy as np
from timing import header, python, read, row, tightframe, write


def random_image(rng, shape, power, blur=0.0):
    """A Gaussian field of variance 1 with a power-law spectrum, blurred over some pixels."""
    down, across = np.fft.fftfreq(2 * shape[0])[:, None], np.fft.rfftfreq(2 * shape[1])
    squares = (down + 0.4 * across) ** 2 + across**2
    gains = (squares + 0.003**2) ** (-power / 4) * np.exp(-2 * (np.pi * blur) ** 2 * squares)
    image = np.fft.irfft2(gains * np.fft.rfft2(rng.normal(size=(2 * shape[0], 2 * shape[1]))))[: shape[0], : shape[1]]
    return (image - image.mean()) / image.std()


def clouds(shrink=1):
    """A satellite image of 300 by 500 pixels, of which clouds of all sizes hide 44,000. Its sides may shrink."""
    rng, shape = np.random.default_rng(0), (300 // shrink, 500 // shrink)
    points = np.indices(shape).reshape(2, -1).T[:, ::-1] / 100
    values = 45 - 2 * points[:, 0] + points[:, 1] + 2.5 * random_image(rng, shape, 2.4, 0.6).ravel()
    values += 0.1 * rng.normal(size=len(values))
    order = np.argsort(random_image(rng, shape, 2.8, 1).ravel())
    seen, hidden = np.sort(order[: 105_000 // shrink**2]), np.sort(order[-44_000 // shrink**2 :])
    write("points.h5", points=points[seen])
    write("values.h5", values=values[seen])
    write("at.h5", at=points[hidden])

    def report(name, cost):
        estimate, lower, upper = (read("result.h5", dataset) for dataset in ("estimate", "lower", "upper"))
        truth = values[hidden]
        figures = np.sqrt(np.mean((estimate - truth) ** 2)), np.mean((lower <= truth) & (truth <= upper))
        row(name, *_cells(cost), f"{figures[0]:.3f}", f"{figures[1]:.1%}")
        return cost

    header(f"{len(seen):,} pixels to {len(hidden):,} places", "Time", "CPU time", "Memory", "Root error", "Covered")
    ours = report("tightframe", tightframe("denoise points.h5 values.h5 --at at.h5 -o result.h5"))
    if importlib.util.find_spec("gpboost"):
        theirs = report("GPBoost", python("gpboost_job.py", "points.h5", "values.h5", "at.h5", "result.h5"))
        print(f"\n{theirs.seconds / ours.seconds:.1f} times GPBoost's speed")


def million(shrink=1):
    """Scattered noisy readings of waves with a step, to a grid of 1,000 by 1,000."""

    def signal(points):
        return 2 * np.sin(25 * points[:, 0]) * np.cos(20 * points[:, 1]) + 3 * (points[:, 0] > points[:, 1])

    rng = np.random.default_rng(0)
    points = rng.random((1_000_000 // shrink**2, 2))
    write("points.h5", points=points)
    write("values.h5", values=signal(points) + 0.5 * rng.normal(size=len(points)))
    cost = tightframe(f"denoise points.h5 values.h5 --grid {1000 // shrink} -o result.h5", repeats=1)
    misses, errors = read("result.h5").ravel() - signal(read("result.h5", "points")), read("result.h5", "error").ravel()
    header(
        f"{len(points):,} readings to a grid", "Time", "CPU time", "Memory", "Root error", "Truth within 1.96 errors"
    )
    row(
        "tightframe", *_cells(cost), f"{np.sqrt(np.mean(misses**2)):.3f}", f"{np.mean(abs(misses) < 1.96 * errors):.1%}"
    )


def quick():
    clouds(5)
    million(5)


def _cells(cost):
    return f"{cost.seconds:.1f} s", f"{cost.cpu_seconds:.1f} s", f"{cost.gib:.2f} GiB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for job in sys.argv[1:] or ("clouds", "million"):
            {"clouds": clouds, "million": million, "quick": quick}[job]()
