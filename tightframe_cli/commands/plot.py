"""The `plot` commands, from files to a picture. Only the one column that is shown is read."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tightframe_cli.api.stages import Builder, frames_asked
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.comparison import aligned, column_names, narrowed, reader_by_row
from tightframe_cli.commands.eval import evaluate_files
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.errors import InputError
from tightframe_cli.frames.exact import ExactFrame
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.geometry import Rows, Stage
from tightframe_cli.io.atomic import atomic_output
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.inputs import match_rows, open_columns
from tightframe_cli.io.model import Columns
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.io.store.stages import read_stored_atoms
from tightframe_cli.options import EstimatorOptions, FrameKind, Metric
from tightframe_cli.plots import canvas, curves, signals
from tightframe_cli.plots.scene import Scene, View, scene_of_graph, scene_of_points

log = logging.getLogger(__name__)

Output = tuple[str, str]  # the file and its format
Angle = tuple[bool, View | None]  # whether to lay the points out by their graph, or else from where to see them

MOST_PANELS = 16


def plot_values(
    texts: Sequence[str], column: str | None, options: GeometryOptions, angle: Angle, output: Output
) -> None:
    """`texts` are the geometry, the values and, if there is one, the result."""
    with (
        open_geometry(output[0], options, *texts) as (start, sources),
        open_columns(sources[0], "values", options.reading, start.rows) as values,
    ):
        estimate = None
        if len(sources) == 1:
            name, part = _choose_column(values, column)
        else:
            with open_columns(sources[1], "estimate", options.reading, start.rows) as result:
                if result.classes is not None:
                    raise InputError(f"{sources[1]} holds classes; use plot classes")
                result, _ = narrowed(result, values)
                if values.count == 1 < result.count:
                    raise InputError(
                        f"{sources[1]} has {result.count:,} columns, and none is named as {sources[0]} is; "
                        "give the same values as to denoise, and pick one with --column"
                    )
                name, part = _choose_column(result, column)
                estimate, values = reader_by_row(start.rows, result)(part)[:, 0], aligned(values, result)
        noisy = reader_by_row(start.rows, values)(part)[:, 0]
    _save(partial(signals.draw_values, scene=_scene(start, angle), name=name, values=noisy, estimate=estimate), output)


def plot_classes(
    texts: Sequence[str], column: str | None, options: GeometryOptions, angle: Angle, output: Output
) -> None:
    with (
        open_geometry(output[0], options, *texts) as (start, [source]),
        open_columns(source, "estimate", options.reading, start.rows, as_labels=True) as unmatched,
    ):
        columns, positions = match_rows(start.rows, unmatched)
        name, part = _choose_column(columns, column)
        if columns.classes is None or not len(columns.classes):
            raise InputError(f"{source} has no labels; give a result of classify, or a column of classes")
        codes, classes = columns.read(part)[positions, 0], list(as_texts(columns.classes))
        labelled = columns.labelled(part)[positions, 0] if columns.labelled else None
    scene = _scene(start, angle)
    _save(lambda figure: signals.draw_classes(figure, scene, name, codes, classes, labelled), output)


def plot_filters(geometry: str, options: GeometryOptions, output: Output) -> None:
    with open_geometry(output[0], options, geometry) as (start, _):
        spectral = start.build({FrameKind.SPECTRAL}, "plot filters").spectral
    assert spectral
    _save(partial(curves.draw_filters, frame=spectral.content), output)


def plot_atoms(
    geometry: str, at: str | None, bands: Sequence[int] | None, options: GeometryOptions, angle: Angle, output: Output
) -> None:
    with open_geometry(output[0], options, geometry) as (start, _):
        row = None if at is None else _find_row(start.rows, at)
        stored = start.content.parts() if isinstance(start.content, Stage) else {}
        is_haar = (frames_asked(options.frame) or set(stored) - {"graph"}) == {FrameKind.HAAR}
        stage = start.build({FrameKind.HAAR if is_haar else FrameKind.SPECTRAL}, "plot atoms")
        scene = _scene(start, angle, stage)
        row = scene.central_row() if row is None else row
        atoms = read_stored_atoms(start.source, row) if FrameKind.SPECTRAL in stored and not is_haar else None
    if atoms is None:
        atoms = _compute_atoms(stage, is_haar, row)
    else:
        log.info("Reused: the matrices in %s", start.source)
    log.info("Atoms: at row %s%s", row + 1, "" if start.rows.ids is None else f", id {start.rows.ids[row]}")
    present = np.flatnonzero(atoms.any(axis=1))[:MOST_PANELS].tolist()
    shown = {
        f"{'Level' if is_haar else 'Band'} {k}": atoms[k] for k in _within(bands or present, 0, len(atoms), "--band")
    }
    _save(partial(signals.draw_functions, scene=scene, functions=shown, marked=row), output)


def plot_eigenvectors(
    geometry: str, numbers: Sequence[int] | None, options: GeometryOptions, angle: Angle, output: Output
) -> None:
    with open_geometry(output[0], options, geometry) as (start, _):
        n = start.rows.count
        numbers = _within(numbers or [min(n, number) for number in (2, 10, 30, 100)], 1, n + 1, "--index")
        stage = start.build({FrameKind.SPECTRAL}, "plot eigenvectors", eigenvectors=True)
    assert stage.spectral
    assert isinstance(stage.spectral.content, ExactFrame)
    basis, by_row = stage.spectral.content.basis, stage.graph.content.vertex_of_row
    shown = {f"Φ{j}, λ = {basis.eigenvalues[j - 1]:.3g}": basis.eigenvectors[by_row, j - 1] for j in numbers}
    _save(partial(signals.draw_functions, scene=_scene(start, angle, stage), functions=shown), output)


def plot_threshold(texts: Sequence[str], sigma: float | None, options: GeometryOptions, output: Output) -> None:
    geometry, result, truth = texts
    report = evaluate_files(result, truth, geometry, None, options, EstimatorOptions(sigma=sigma), output[0])
    if not report.get("oracle"):
        raise InputError(f"the curve needs values without gaps in {result} and {truth}, and a noise level (--sigma)")
    _save(partial(curves.draw_threshold_curve, oracle=report["oracle"]), output)


def _save(draw: Callable[[Any], None], output: Output) -> None:
    with atomic_output(output[0]) as path:
        canvas.save(draw, path, output[1])


def _scene(start: Builder, angle: Angle, stage: Stage | None = None) -> Scene:
    (unroll, view), content = angle, start.content
    if isinstance(content, Stage):
        graph = content.graph.content
        points = None if graph.points is None else graph.points.take(graph.vertex_of_row, axis=0)
        lonlat = graph.metric == Metric.HAVERSINE
    else:
        points, lonlat = content.points, content.lonlat
    if points is not None and not unroll:
        return scene_of_points(points, lonlat, view)
    if view:
        raise InputError("--view has no effect on the flat layout of a graph; leave it out")
    return scene_of_graph((stage or start.build((), "plot")).graph.content)


def _choose_column(columns: Columns, wanted: str | None) -> tuple[str, slice]:
    """By name, or else by number from 1. Returns the title to show."""
    names = column_names(columns)
    number = 0 if wanted is None else _position(wanted, names)
    if number is None:
        known = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        raise InputError(f"{columns.origin} has no column {wanted}; give --column one of {known}")
    if wanted is None and len(names) > 1:
        log.info("Column: %s, the first of %s; --column picks another", names[0], f"{len(names):,}")
    title = names[number] if columns.names is not None else f"column {number + 1}" * (len(names) > 1)
    return title, slice(number, number + 1)


def _find_row(rows: Rows, wanted: str) -> int:
    """By id where there are ids, and otherwise by number from 1."""
    if rows.ids is not None and wanted in (ids := rows.ids.tolist()):
        return int(ids.index(wanted))
    if rows.ids is None and (row := _from_one(wanted, rows.count)) is not None:
        return row
    allowed = f"a row from 1 to {rows.count:,}" if rows.ids is None else f"an id, such as {rows.ids[0]}"
    raise InputError(f"--at must be {allowed}, not {wanted}")


def _position(wanted: str, names: list[str]) -> int | None:
    return names.index(wanted) if wanted in names else _from_one(wanted, len(names))


def _from_one(text: str, count: int) -> int | None:
    return int(text) - 1 if text.isdecimal() and len(text) < 19 and 1 <= int(text) <= count else None


def _within(numbers: Sequence[int], first: int, stop: int, option: str) -> Sequence[int]:
    if len(numbers) > MOST_PANELS or not first <= min(numbers) <= max(numbers) < stop:
        raise InputError(f"{option} takes up to {MOST_PANELS} numbers from {first} to {stop - 1:,}")
    return numbers


def _compute_atoms(stage: Stage, is_haar: bool, row: int) -> Floats:
    """(bands, n) by rows. √ζ(L) is symmetric, so the coefficients of a spike are the atoms at its vertex.

    Of a Haar frame: on each level of the first tree, the wavelet that is largest at that vertex.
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
