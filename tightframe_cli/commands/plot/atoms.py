"""The frame paper's pictures: `plot filters`, `plot atoms`, `plot eigenvectors` and `plot threshold`."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from tightframe_cli.api.stages import frames_asked
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.eval import evaluate_files
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.commands.plot.drawing import MOST_PANELS, find_row, find_scene, save, within
from tightframe_cli.errors import InputError
from tightframe_cli.frames.exact import ExactFrame
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.geometry import Stage
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.io.store.stages import read_stored_atoms
from tightframe_cli.options import EstimatorOptions, FrameKind
from tightframe_cli.plots import curves, signals
from tightframe_cli.plots.style import Page, Viewpoint

log = logging.getLogger(__name__)


def plot_filters(geometry: str, options: GeometryOptions, page: Page) -> None:
    with open_geometry(page.output, options, geometry) as (start, _):
        spectral = start.build({FrameKind.SPECTRAL}, "plot filters").spectral
    assert spectral
    save(partial(curves.draw_filters, frame=spectral.content), page)


def plot_atoms(
    geometry: str,
    at: str | None,
    bands: Sequence[int] | None,
    options: GeometryOptions,
    viewpoint: Viewpoint,
    page: Page,
) -> None:
    with open_geometry(page.output, options, geometry) as (start, _):
        row = None if at is None else find_row(start.rows, at)
        stored = start.content.parts() if isinstance(start.content, Stage) else {}
        is_haar = (frames_asked(options.frame) or set(stored) - {"graph"}) == {FrameKind.HAAR}
        stage = start.build({FrameKind.HAAR if is_haar else FrameKind.SPECTRAL}, "plot atoms")
        scene = find_scene(start, viewpoint, stage)
        row = scene.central_row() if row is None else row
        assert isinstance(start.source, Source)
        atoms = read_stored_atoms(start.source, row) if FrameKind.SPECTRAL in stored and not is_haar else None
    if atoms is None:
        atoms = _compute_atoms(stage, is_haar, row)
    else:
        log.info("Reused: the matrices in %s", start.source)
    log.info("Atoms: at row %s%s", row + 1, "" if start.rows.ids is None else f", id {start.rows.ids[row]}")
    present = np.flatnonzero(atoms.any(axis=1))[:MOST_PANELS].tolist()
    shown = {
        f"{'Level' if is_haar else 'Band'} {k}": atoms[k] for k in within(bands or present, 0, len(atoms), "--band")
    }
    save(partial(signals.draw_functions, scene=scene, functions=shown, marked=row), page)


def plot_eigenvectors(
    geometry: str, numbers: Sequence[int] | None, options: GeometryOptions, viewpoint: Viewpoint, page: Page
) -> None:
    with open_geometry(page.output, options, geometry) as (start, _):
        n = start.rows.count
        numbers = within(numbers or [min(n, number) for number in (2, 10, 30, 100)], 1, n + 1, "--index")
        stage = start.build({FrameKind.SPECTRAL}, "plot eigenvectors", eigenvectors=True)
    assert stage.spectral
    assert isinstance(stage.spectral.content, ExactFrame)
    basis, by_row = stage.spectral.content.basis, stage.graph.content.vertex_of_row
    shown = {f"Φ{j}, λ = {basis.eigenvalues[j - 1]:.3g}": basis.eigenvectors[by_row, j - 1] for j in numbers}
    save(partial(signals.draw_functions, scene=find_scene(start, viewpoint, stage), functions=shown), page)


def plot_threshold(texts: Sequence[str], sigma: float | None, options: GeometryOptions, page: Page) -> None:
    geometry, result, truth = texts
    report = evaluate_files(result, truth, geometry, None, options, EstimatorOptions(sigma=sigma), page.output)
    if not report.get("oracle"):
        raise InputError(f"the curve needs values without gaps in {result} and {truth}, and a noise level (--sigma)")
    save(partial(curves.draw_threshold_curve, oracle=report["oracle"]), page)


def _compute_atoms(stage: Stage, is_haar: bool, row: int) -> Floats:
    """The atoms at one row, as (bands, rows).

    Since √ζ(L) is symmetric, they are the coefficients of a unit spike at that row. For a Haar frame they are, on each
    level of the first tree, the wavelet that is largest there.
    """
    graph = stage.graph.content
    spike = (graph.order == row).astype(float)[:, None]
    if stage.haar and is_haar:
        frame = HaarFrame(stage.haar.content.trees[:1])
        heights = abs(frame.analyze(spike)[:, 0])
        picks = np.zeros((graph.size, len(frame.bands)))
        for level, band in enumerate(frame.bands):
            picks[band.start + heights[band].argmax(), level] = heights[band].max() > 1e-9
        return np.asarray(frame.synthesize(picks)[graph.vertex_of_row].T)
    assert stage.spectral
    return stage.spectral.content.analyze(spike).reshape(-1, graph.size).take(graph.vertex_of_row, axis=1)
