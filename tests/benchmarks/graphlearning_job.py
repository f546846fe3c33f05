"""GraphLearning from a stored graph: `python graphlearning_job.py laplace|poisson GRAPH.npz LABELS.h5 RESULT.h5`."""

import sys

import graphlearning
import h5py
import numpy as np
import scipy.sparse as sp


def main(method, graph_path, labels_path, result_path):
    with h5py.File(labels_path) as file:
        labels = file["labels"][...]
    labelled = np.flatnonzero(~np.isnan(labels))
    model = getattr(graphlearning.ssl, method)(sp.load_npz(graph_path))
    with h5py.File(result_path, "w") as file:
        file["estimate"] = model.fit_predict(labelled, labels[labelled].astype(int))
        file["scores"] = model.prob


if __name__ == "__main__":
    main(*sys.argv[1:])
