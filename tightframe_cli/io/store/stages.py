"""Graph and frame files. On disk everything is in the user's row order; in memory, by vertex."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.frames.chebyshev import ChebyshevFrame
from tightframe_cli.frames.eigenbasis import Eigenbasis
from tightframe_cli.frames.exact import ExactFrame
from tightframe_cli.frames.filters import FilterBank
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.frames.spectral import SpectralFrame
from tightframe_cli.geometry import Geometry, Part, Rows, Stage
from tightframe_cli.graphs.graph import Graph, laplacian, renumber
from tightframe_cli.io import hdf5
from tightframe_cli.io.model import Source
from tightframe_cli.operators.recurrence import Recurrence
from tightframe_cli.options import Laplacian, Metric
from tightframe_cli.trees.tree import Tree

GRAPH, FRAME = "tightframe-graph", "tightframe-frame"


def is_stage(source: Source) -> bool:
    return source.selector is None and hdf5.own_format(source) in (GRAPH, FRAME)


def write_stage(output: str, stage: Stage, matrices: bool = False) -> None:
    parts, graph = stage.parts(), stage.graph.content
    with hdf5.create_own(output, GRAPH if len(parts) == 1 else FRAME) as file:
        hdf5.write_options(file, stage.options())
        prints = [part.fingerprint for part in parts.values()]
        file.attrs["fingerprint"] = prints[-1] if len(prints) < 3 else fingerprint(*prints)
        file.attrs["parts"] = json.dumps({name: [part.options, part.fingerprint] for name, part in parts.items()})
        _write_graph(file, stage)
        if stage.spectral:
            _write_spectral(file, stage.spectral.content, graph, matrices)
        if stage.haar:
            _write_trees(file.create_group("trees"), stage.haar.content.trees, graph)


def read_stage(source: Source, onto: Stage | None = None) -> Stage:
    """The file's graph and frames; or, sparing the graph, its frames added to a stage that has the same graph."""
    with hdf5.open_own(source, GRAPH if hdf5.own_format(source) == GRAPH else FRAME) as file:
        parts = json.loads(file.attrs["parts"])
        stage = onto or _read_graph(file, *parts["graph"])
        graph = stage.graph.content
        if "spectral" in parts:
            frame = _read_spectral(file, graph, parts["spectral"][0])
            stage = replace(stage, spectral=Part(frame, *parts["spectral"]))
        if "haar" in parts:
            stage = replace(stage, haar=Part(_read_trees(file["trees"], graph), *parts["haar"]))
    return stage


def read_stored_atoms(source: Source, row: int) -> Floats | None:
    """The atoms (bands, n) at one row, by rows, if the frame file has its matrices."""
    with hdf5.open_own(source, FRAME) as file:
        return file["matrices"][:, row] if "matrices" in file else None


def _write_graph(file: h5py.File, stage: Stage) -> None:
    graph, rows = stage.graph.content, stage.rows
    file.attrs.update({"id-name": rows.id_name, "from-edges": int(rows.from_edges)})
    hdf5.write_sparse(file, "adjacency", renumber(graph.weights, graph.vertex_of_row))
    hdf5.write_array(file, "order", graph.order)
    hdf5.write_array(file, "components", graph.components[graph.vertex_of_row])
    if graph.points is not None:
        hdf5.write_places(file, stage.places())
    if rows.ids is not None:
        hdf5.write_array(file, "ids", rows.ids)


def _read_graph(file: h5py.File, options: dict[str, Any], print_: str) -> Stage:
    weights, order = hdf5.read_sparse(file["adjacency"]), hdf5.read_array(file["order"])
    if not np.array_equal(np.sort(order), np.arange(weights.shape[0])):
        raise InputError(f"{file.filename} is damaged: its vertex order does not fit its graph; build it again")
    places = hdf5.read_places(file["points"]) if "points" in file else Geometry(Rows(len(order)))
    ids = hdf5.read_array(file["ids"]) if "ids" in file else None
    graph = Graph.from_rows(weights, order, places.points, Metric(options.get("metric", Metric.EUCLIDEAN)))
    graph = replace(graph, known_components=hdf5.read_array(file["components"])[order])
    rows = Rows(graph.size, ids, file.attrs["id-name"], bool(file.attrs["from-edges"]))
    return Stage(rows, Part(graph, options, print_)).described_as(places)


def _write_spectral(file: h5py.File, frame: SpectralFrame, graph: Graph, matrices: bool) -> None:
    by_row, n = graph.vertex_of_row, graph.size
    file.attrs.update({"spectrum-top": frame.bank.top, "spectrum-scale": frame.bank.scale})
    hdf5.write_array(file, "atom_norms", frame.atom_norms.reshape(-1, n).take(by_row, axis=1))
    if isinstance(frame, ChebyshevFrame):
        file.attrs["spectrum-bound"] = frame.bound
        hdf5.write_array(file, "polynomials", frame.polynomials)
        return
    hdf5.write_array(file, "eigenvalues", frame.basis.eigenvalues)
    hdf5.write_array(file, "eigenvectors", frame.basis.eigenvectors[by_row])
    if matrices:
        stored = hdf5.create_array(file, "matrices", (frame.bank.bands, n, n), float, piece=(1, n, n))
        for band in parallel.tracked(range(frame.bank.bands), frame.bank.bands, "Frame matrices"):
            with parallel.blas_threads():
                stored[band] = frame.compute_matrix(band)[np.ix_(by_row, by_row)]


def _read_spectral(file: h5py.File, graph: Graph, options: dict[str, Any]) -> SpectralFrame:
    bank = FilterBank(float(file.attrs["spectrum-top"]), options["bands"], options["base"])
    norms = hdf5.read_array(file["atom_norms"]).take(graph.order, axis=1).ravel()
    if "eigenvectors" in file:
        basis = Eigenbasis(hdf5.read_array(file["eigenvalues"]), hdf5.read_array(file["eigenvectors"])[graph.order])
        return ExactFrame(basis, bank, norms)
    bound = float(file.attrs["spectrum-bound"])
    recurrence = Recurrence.of(laplacian(graph.weights, Laplacian(options["laplacian"])), bound)
    return ChebyshevFrame(recurrence, bank, bound, hdf5.read_array(file["polynomials"]), norms)


def _write_trees(group: h5py.Group, trees: Sequence[Tree], graph: Graph) -> None:
    hdf5.write_array(group, "leaves", graph.order.astype(np.int32)[np.array([tree.leaves for tree in trees])])
    hdf5.write_array(group, "levels", np.array([tree.levels for tree in trees]))
    hdf5.write_array(group, "sources", np.array([tree.source for tree in trees], np.uint8))


def _read_trees(group: h5py.Group, graph: Graph) -> HaarFrame:
    vertex_of_row = graph.vertex_of_row.astype(np.int32)

    def by_vertex(arrays: tuple[Any, ...]) -> Tree:
        tree = Tree.checked(*arrays)
        return replace(tree, leaves=vertex_of_row.take(tree.leaves))

    stored = (hdf5.read_array(group[name]) for name in ("leaves", "levels", "sources"))
    return HaarFrame(parallel.map_all(by_vertex, list(zip(*stored, strict=True))))
