"""The `info` command: what a file holds, as headings and tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tightframe_cli.api.stages import describe_graph, describe_options
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.contents import describe
from tightframe_cli.commands.inputs import open_sources
from tightframe_cli.commands.shards import ShardRecord
from tightframe_cli.evaluation.tightness import band_energies, frame_bounds
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.frames.spectral import SpectralFrame
from tightframe_cli.io import hdf5
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.store import own_result
from tightframe_cli.io.store.stages import is_stage, read_stage

Item = str | list[Sequence[Any]]  # a line, or a table with its header


def describe_file(text: str, options: InputOptions) -> list[Item]:
    items: list[Item] = []
    with open_sources("-", text) as [source]:
        if is_stage(source):
            items += _of_stage(source)
        elif source.selector is None and hdf5.own_format(source) == own_result.FORMAT:
            items += _of_result(source)
        parts = list(describe(source, options))
    return [*items, [("Selector", "Holds"), *parts]]


def _of_stage(source: Source) -> Iterator[Item]:
    stage = read_stage(source)
    yield f"Graph: {describe_graph(stage)}"
    yield f"Neighbours of a vertex: {_spread(np.diff(stage.graph.content.weights.indptr))}"
    if stage.spectral:
        yield f"Frame: spectral; {describe_options(stage.spectral.options)}"
        yield from _of_spectral(stage.spectral.content)
    if stage.haar:
        yield f"Frame: haar; {describe_options(stage.haar.options)}"
        yield from _of_haar(stage.haar.content)


def _of_spectral(frame: SpectralFrame) -> Iterator[Item]:
    yield "Frame bounds: A = {:.4f}, B = {:.4f}".format(*frame_bounds(frame))
    bank = frame.bank
    edges = np.minimum(np.append(0, bank.base ** np.arange(-1.0, bank.bands)) / bank.scale, bank.top)
    supports = [f"{edges[k]:.3g} to {edges[k + 2]:.3g}" for k in range(bank.bands)]
    yield _energy_table(frame, "Band", "Eigenvalues", supports)


def _of_haar(frame: HaarFrame) -> Iterator[Item]:
    least, most = np.transpose([tree.balance for tree in frame.trees])
    yield "Frame bounds: A = 1, B = 1"
    yield f"Tree depth: {_spread(np.array([tree.depth for tree in frame.trees]))}"
    yield f"Balance, the least share of a subfolder: {_spread(least)}"
    yield f"Balance, the greatest share of a subfolder: {_spread(most)}"
    yield _energy_table(frame, "Level", "Atoms", [band.stop - band.start for band in frame.bands])


def _energy_table(frame: SpectralFrame | HaarFrame, band: str, title: str, cells: Sequence[Any]) -> Item:
    energies = band_energies(frame)
    rows = [(k, cells[k], energy, f"{energy / energies.sum():.1%}") for k, energy in enumerate(energies)]
    return [(band, title, "Energy", "Share"), *rows]


def _of_result(source: Source) -> Iterator[Item]:
    with own_result.open_result(source) as (header, _):
        if "shard" in header.options:
            record, header = ShardRecord.split(header, source.name)
            yield f"Part {record.shard} of a job of {record.columns:,} column(s)"
        classes = "" if header.classes is None else f", {len(header.classes):,} classes"
        yield f"Result: {header.count:,} column(s) on {header.rows.count:,} rows{classes}"
        yield f"Options: {describe_options(header.options)}"
    with hdf5.open_own(source, own_result.FORMAT) as file:
        for title, name in ("Noise level σ", "sigma"), ("Estimated mean squared error", "risk"):
            if name in file and np.isfinite(figures := hdf5.read_array(file[name])).any():
                yield f"{title}: {_spread(figures[np.isfinite(figures)])}"


def _spread(values: Floats) -> str:
    least, median, most = (f"{value:.4g}" for value in np.quantile(values, [0, 0.5, 1]))
    return median if least == most else f"{median} at the median, from {least} to {most}"
