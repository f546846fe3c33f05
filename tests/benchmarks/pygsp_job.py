"""The frame job in PyGSP: `python pygsp_job.py POINTS VALUES RESULT PROBES`.

Soft thresholding at t = 1 and σ = 1 in a Meyer bank of 8 bands. With no probes (the plain pass) each band's
atoms get one norm, from the filter's mean square.
"""

import logging
import sys

import h5py
import numpy as np
from pygsp import filters, graphs

BANDS, ORDER = 8, 60


def main(points_path, values_path, result_path, probes):
    with h5py.File(points_path) as points_file, h5py.File(values_path) as values_file:
        points, values = points_file["points"][...], values_file["values"][...]
    n = len(points)
    logging.disable(logging.INFO)
    graph = graphs.NNGraph(points, k=7)
    graph.estimate_lmax()
    bank = filters.Meyer(graph, Nf=BANDS)

    def analyze(columns):
        return bank.filter(columns.reshape(n, -1, 1), method="chebyshev", order=ORDER).reshape(n, -1, BANDS)

    if int(probes):
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (n, int(probes)))
        norms = np.sqrt((analyze(signs) ** 2).mean(axis=1, keepdims=True))
    else:
        norms = np.sqrt((bank.evaluate(np.linspace(0, graph.lmax, 1000)) ** 2).mean(axis=1))
    mean = values.mean(axis=0)
    coefficients = analyze(values - mean)
    shrunk = np.sign(coefficients) * np.maximum(abs(coefficients) - norms, 0)
    with h5py.File(result_path, "w") as file:
        file["estimate"] = mean + bank.filter(shrunk, method="chebyshev", order=ORDER).reshape(values.shape)


if __name__ == "__main__":
    main(*sys.argv[1:])
