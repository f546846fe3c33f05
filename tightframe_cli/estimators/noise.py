"""The noise level of a signal, from the signal itself."""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.graphs.graph import Graph, at_edges


def estimate_sigma(graph: Graph, signals: Floats) -> Floats:
    """From the differences along edges."""
    differences = abs(at_edges(graph.weights, signals) - signals[graph.weights.indices])
    return np.nanmedian(differences, axis=0) / 0.9539 if len(differences) else np.zeros(signals.shape[1])
