"""Every command and method, on shapes that the speed targets do not name."""

import numpy as np
import scipy.sparse as sp
from targets import roll
from timing import header, read, row, tightframe, write


def shapes(n, rng):
    """Names, geometries and a quantity that varies smoothly over each."""
    t = rng.random(n)
    yield "curve", np.c_[np.cos(18 * t), np.sin(18 * t), 3 * t], t
    cube = rng.random((n, 3))
    yield "volume", cube, cube[:, 0]
    for dimension, share in (50, 1), (784, 5):
        latent = rng.random((n // share, 5))
        points = np.sin(latent @ rng.normal(size=(5, dimension))) + 0.02 * rng.normal(size=(n // share, dimension))
        yield f"{dimension} dimensions", points.astype(np.float32), latent[:, 0]
    towns = rng.random((30, 2))[rng.integers(30, size=n)] + rng.normal(size=(n, 2)) * 10 ** rng.uniform(-5, -1, (n, 1))
    yield "uneven density", towns, towns[:, 0]
    ends = np.repeat(np.arange(n), 4)
    others = ends // (n // 10) * (n // 10) + (n // 10 * rng.random(4 * n) ** 4).astype(int)
    others[::100] = rng.integers(n, size=len(others[::100]))
    yield "network with hubs", sp.csr_array((np.ones(4 * n), (ends, others)), (n, n)), np.arange(n) // (n // 10) / 10
    centres = rng.random((n // 20, 2)).repeat(20, axis=0)
    yield "islands of 20", centres + 1e-5 * rng.normal(size=(n, 2)), centres[:, 0]


def on_shapes():
    jobs = {
        "`build-graph`": "build-graph {} -o graph.h5",
        "`build-frame`": "build-frame graph.h5 -o frame.h5",
        "`denoise`": "denoise frame.h5 values.h5 -o result.h5",
        "`--method frame`": "denoise frame.h5 values.h5 --method frame -o result.h5",
        "30% gaps": "denoise frame.h5 gaps.h5 -o result.h5",
        "`--frame haar`": "build-frame graph.h5 --frame haar -o trees.h5",
        "`--method haar`": "denoise trees.h5 values.h5 --method haar -o result.h5",
        "`classify`": "classify trees.h5 labels.h5 -o result.h5",
    }
    header("Shape", "Points", *jobs)
    rng = np.random.default_rng(0)
    for size in 1000, 100_000:
        for name, geometry, field in shapes(size, rng):
            n, file = len(field), "geometry.npz" if sp.issparse(geometry) else "geometry.h5"
            sp.save_npz(file, geometry, compressed=False) if sp.issparse(geometry) else write(file, points=geometry)
            values = 3 * np.sin(6 * field) + 4 * (field > 0.5) + rng.normal(size=n)
            write("values.h5", values=values)
            write("gaps.h5", values=np.where(rng.random(n) < 0.3, np.nan, values))
            write("labels.h5", labels=np.where(rng.random(n) < 100 / n, np.floor(5 * field), np.nan))
            row(name, f"{n:,}", *(f"{tightframe(job.format(file), repeats=1).seconds:.1f}" for job in jobs.values()))


def of_commands():
    denoise = "denoise points.h5 values.h5 -o result.h5"
    jobs = {
        "`sample`": (10**6, "sample swiss-roll -n {n} -o other"),
        "`denoise --noise poisson`": (10**6, "denoise points.h5 counts.h5 --noise poisson -o result.h5"),
        "`denoise --method frame --keep-coefficients`": (10**6, f"{denoise} --method frame --keep-coefficients"),
        "`build-frame`": (10**6, "build-frame points.h5 -o frame.h5"),
        "`denoise`, a new threshold from those two": (10**6, "denoise frame.h5 result.h5 --threshold 2 -o again.h5"),
        "`denoise --shard 0/1 --method frame`": (
            10**6,
            "denoise frame.h5 values.h5 --shard 0/1 --method frame -o 0.h5",
        ),
        "`merge`": (10**6, "merge 0.h5 -o merged.h5"),
        "`info` on the frame": (10**6, "info frame.h5"),
        "`eval`": (10**6, "eval result.h5 truth.h5"),
        "`eval --geometry`": (10**6, "eval result.h5 truth.h5 --geometry frame.h5"),
        "`plot values`": (10**6, "plot values points.h5 values.h5 result.h5 -o picture.png"),
        "`plot atoms`": (10**6, "plot atoms frame.h5 -o picture.png"),
        "`build-graph --graph weps`": (10**6, "build-graph points.h5 --graph weps -o graph.h5"),
        "`build-graph --graph cgk`": (4000, "build-graph points.h5 --graph cgk -o graph.h5"),
        **{
            f"`denoise --method {method}`": (4000, f"{denoise} --method {method}")
            for method in ("eigen-threshold", "eigen-truncate", "kernel-smooth", "kernel-ridge")
        },
    }
    header("Command", "500 points", "Large", "Its points")
    made, seconds = 0, {name: [] for name in jobs}
    for is_large in False, True:
        for name, (large, job) in jobs.items():
            if (n := large if is_large else 500) != made:
                roll(made := n)
                write("counts.h5", values=np.random.default_rng(0).poisson(read("truth.h5", "truth") / 2 + 2))
            seconds[name].append(tightframe(job.format(n=n), repeats=1).seconds)
    for name, (large, _) in jobs.items():
        row(name, *(f"{each:.2f} s" for each in seconds[name]), f"{large:,}")
