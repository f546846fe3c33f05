"""A result as node attributes in a copy of a GraphML or GML file, by networkx."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import networkx as nx

from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.readers.network import load_network
from tightframe_cli.io.writers import copies


def write_graphml(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock], templates: Sequence[Source]) -> None:
    nx.write_graphml(_annotated("graphml", header, blocks, templates), path)


def write_gml(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock], templates: Sequence[Source]) -> None:
    nx.write_gml(_annotated("gml", header, blocks, templates), path)


def _annotated(
    format: str, header: ResultHeader, blocks: Iterable[ResultBlock], templates: Sequence[Source]
) -> nx.Graph:
    with copies.open_original(header, templates, format) as original:
        if original is None:
            raise copies.no_original(format, header)
        graph = load_network(original.source)
    for name, cells in copies.result_columns(header, blocks, original.order).items():
        key = re.sub(r"^(?=[^a-zA-Z])", "v", re.sub(r"\W", "_", name, flags=re.ASCII)) if format == "gml" else name
        pairs = zip(graph, cells.tolist(), strict=True)
        nx.set_node_attributes(graph, {node: cell for node, cell in pairs if cell == cell and cell != ""}, key)
    return graph
