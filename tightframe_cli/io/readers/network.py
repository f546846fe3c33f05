"""GraphML and GML, by networkx: a row per node, and a column per node attribute."""

import re
from contextlib import ExitStack
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.model import Source
from tightframe_cli.io.readers.registry import format_of
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Request, Table, frame_table


def load_network(source: Source) -> Any:
    """GML's nodes are named by their labels if each has its own, and else by their ids."""
    require_memory(30 * source.path.stat().st_size, f"reading {source.name}", REMEDY)
    if format_of(source) == "graphml":
        return nx.read_graphml(str(source.path))
    text = source.path.read_text("utf-8-sig", "backslashreplace")  # networkx wants repeated edges to be announced
    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None)
    if graph.number_of_edges() == len(set(graph.edges())):
        graph = (nx.DiGraph if graph.is_directed() else nx.Graph)(graph)
    labels = nx.get_node_attributes(graph, "label")
    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def read_network(request: Request, stack: ExitStack) -> Table:
    graph = load_network(request.source)
    nodes = [graph.graph.get("node_default", {}) | own for own in graph.nodes.values()]
    frame = pd.DataFrame(nodes, pd.Index(map(str, graph), object)).map(lambda c: None if type(c) in (dict, list) else c)
    if np.array_equal(frame.get("label"), list(graph)):
        del frame["label"]

    def geometry() -> Geometry:
        number, default = dict(zip(graph, range(len(graph)), strict=True)), graph.graph.get("edge_default", {})
        edges = [(number[a], number[b], default | own) for a, b, own in graph.to_directed(True).edges(data=True)]
        weights = np.array([own.get("weight", own.get("value", 1)) for _, _, own in edges], float)
        ends = np.array([edge[:2] for edge in edges], int).reshape(-1, 2).T
        return Geometry(Rows(len(graph)), adjacency=coo_array((weights, ends), shape=(len(graph),) * 2))

    return frame_table(frame.dropna(axis=1, how="all"), geometry=geometry)
