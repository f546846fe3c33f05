"""A result as node attributes in a copy of a GraphML or GML file, by networkx."""

import re
from collections.abc import Iterable

import networkx as nx

from tightframe_cli.io.model import Output, ResultBlock, ResultHeader
from tightframe_cli.io.readers.network import load_network
from tightframe_cli.io.writers import copies


def write_network(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    format = output.format
    with copies.open_original(header, output.template, format) as original:
        if original is None:
            raise copies.no_original(format, header)
        graph = load_network(original.source)
    added = copies.result_columns(header, blocks, original.order)
    if format == "gml":
        added = {re.sub(r"^(?=[^a-zA-Z])", "v", re.sub(r"(?a)\W", "_", name)): cells for name, cells in added.items()}
    nodes = [attributes for _, attributes in graph.nodes(data=True)]
    renamed = copies.set_aside(added, set().union(*nodes))
    for attributes in nodes:
        kept = {renamed.get(name, name): value for name, value in attributes.items() if name not in added}
        attributes.clear()
        attributes.update(kept)
    for key, cells in added.items():
        pairs = zip(graph, cells.tolist(), strict=True)
        nx.set_node_attributes(graph, {node: cell for node, cell in pairs if cell == cell and cell != ""}, key)
    (nx.write_gml if format == "gml" else nx.write_graphml)(graph, output.path)
