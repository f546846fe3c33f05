"""The speed targets: tightframe beside its fastest peer, on the swiss roll of `tightframe sample`."""

import numpy as np
from timing import header, python, read, row, tightframe, write

FRAME = "--method frame --graph wknn --sigma 1 --threshold 1"
IMPORTS = "import numpy, scipy.sparse, scipy.spatial, h5py"
EIGH = """
import sys, time, numpy, scipy.linalg, scipy.sparse, h5py
with h5py.File("graph.h5") as file:
    weights = scipy.sparse.csr_array(tuple(file["adjacency"][part][...] for part in ("data", "indices", "indptr")))
laplacian = (scipy.sparse.diags_array(weights.sum(axis=1)) - weights).toarray(order="F")
start = time.perf_counter()
scipy.linalg.eigh(laplacian, driver="evd", overwrite_a=True, check_finite=False)
print(time.perf_counter() - start, file=open("seconds.txt", "a"))
"""
KNEIGHBORS = """
import h5py, scipy.sparse, sklearn.neighbors
graph = sklearn.neighbors.kneighbors_graph(h5py.File("points.h5")["points"][...], 7, mode="distance", n_jobs=-1)
scipy.sparse.save_npz("graph.npz", graph.maximum(graph.T), compressed=False)
"""


def roll(n, signals=1):
    tightframe(f"sample swiss-roll -n {n} -o .", repeats=1)
    if signals > 1:
        write_unrelated(signals)


def write_unrelated(signals):
    """Jumps and waves in random directions on the roll, in turn, with unit noise."""
    rng, points = np.random.default_rng(1), read("points.h5", "points")
    phases = (points / points.std(axis=0)) @ rng.normal(0, 1.5, (3, signals)) + rng.uniform(0, 2 * np.pi, signals)
    truth = np.where(np.arange(signals) % 2, 3 * np.sin(phases), 4 * np.sign(np.sin(phases)))
    write("truth.h5", truth=truth)
    write("values.h5", values=truth + rng.normal(size=truth.shape))


def error():
    return np.mean((read("result.h5") - read("truth.h5", "truth")) ** 2)


def denoise(options, geometry="points.h5"):
    return tightframe(f"denoise {geometry} values.h5 -o result.h5 {options}")


def beside_pygsp():
    header("Job", "tightframe", "Memory", "MSE", "PyGSP", "Its MSE", "Times faster")
    for n, signals, probes in (1_000_000, 1, 16), (20_000, 128, 0):
        roll(n, signals)
        peers = {
            count: (python("pygsp_job.py", "points.h5", "values.h5", "result.h5", count).seconds, error())
            for count in {probes, 0}
        }
        for name, options, count in ("frame", FRAME, probes), ("no options", "", 0):
            ours, (theirs, their_error) = denoise(options), peers[count]
            row(
                f"{name}, {n:,} points" + f", {signals} signals" * (signals > 1),
                *(f"{ours.seconds:.2f} s", f"{ours.gib:.2f} GiB", f"{error():.3g}"),
                *(f"{theirs:.1f} s, {'with probes' if count else 'plain'}", f"{their_error:.3g}"),
                f"{theirs / ours.seconds:.1f}",
            )


def beside_libraries():
    header("Job", "tightframe", "Against", "Its time", "Ratio")

    def compare(job, ours, peer, seconds):
        row(job, f"{ours.seconds:.2f} s", peer, f"{seconds:.2f} s", f"{ours.seconds / seconds:.2f}")

    roll(500)
    imports = python(IMPORTS, repeats=9).seconds
    compare(
        "no options, 500 points", tightframe("denoise points.h5 values.h5 -o result.h5", 9), f"`{IMPORTS}`", imports
    )
    compare("`--help`", tightframe("--help", 9), "the same", imports)

    roll(4000)
    tightframe("build-graph points.h5 --graph wknn -o graph.h5")
    python(EIGH)
    eigh = np.loadtxt("seconds.txt").min()
    compare("frame, `--engine exact`, 4,000 points", denoise(f"{FRAME} --engine exact"), "`eigh`, the call alone", eigh)
    tightframe("build-frame graph.h5 --engine exact -o frame.h5", repeats=1)
    compare("the same from its frame file", denoise(FRAME, "frame.h5"), "the same", eigh)

    rng = np.random.default_rng(0)
    latent = 2 * rng.normal(size=(10, 8))[rng.integers(10, size=70_000)] + rng.normal(size=(70_000, 8))
    clouds = {
        "clusters": latent @ rng.normal(size=(8, 50)) + 0.5 * rng.normal(size=(70_000, 50)),
        "pure noise": rng.normal(size=(70_000, 50)),
    }
    for name, points in clouds.items():
        write("points.h5", points=points.astype(np.float32))
        peer = python(KNEIGHBORS).seconds
        for search in "exact", "approximate":
            ours = tightframe(f"build-graph points.h5 --graph wknn --neighbors {search} -o graph.h5")
            compare(f"`build-graph`, 70,000 × 50, {name}, {search}", ours, "`kneighbors_graph`", peer)


def scaling():
    header("Job", "1,000,000 points", "10,000,000 points", "Times the time", "Times the memory")
    costs = []
    for n in 1_000_000, 10_000_000:
        roll(n)
        costs.append(denoise(FRAME))
    small, large = costs
    cells = (f"{cost.seconds:.1f} s, {cost.gib:.2f} GiB" for cost in costs)
    row("frame", *cells, f"{large.seconds / small.seconds:.1f}", f"{large.gib / small.gib:.1f}")
