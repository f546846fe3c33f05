"""`plot values`, `plot map` and `plot classes`: one column on its geometry. Only that column is read."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.commands.plot.drawing import (
    as_geometry,
    choose_column,
    dated,
    describe_column,
    find_scene,
    open_estimates,
    open_pair,
    save,
)
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.inputs import match_rows, open_columns
from tightframe_cli.io.model import Columns
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.plots import labelling, signals
from tightframe_cli.plots.style import Colouring, Page, Viewpoint

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shown:
    """Which column is shown, and how."""

    column: str | None
    viewpoint: Viewpoint
    colouring: Colouring = field(default_factory=Colouring)
    counts: bool = False  # of a result that has rates too


def plot_values(texts: Sequence[str], shown: Shown, options: GeometryOptions, page: Page) -> None:
    """`texts` are the geometry, the values and, if there is one, the result."""
    result: dict[str, Floats] = {}
    with open_geometry(page.output, options, *texts) as (start, sources):
        if len(sources) == 1:
            with open_columns(sources[0], "values", options.reading, start.rows) as columns:
                name, part = choose_column(columns, shown.column)
                values = _read(start.rows, columns, part)["estimate"]
        else:
            with open_pair(sources, options.reading, start.rows) as (columns, estimates):
                name, part = choose_column(columns, shown.column)
                values, result = (
                    _read(start.rows, columns, part)["estimate"],
                    _read(start.rows, estimates, part, "rate"),
                )
    estimate, label = result.get("estimate"), describe_column(name, columns)
    if _shows_rates(result, shown):
        per, label = _rate_unit(name, columns, result["rate"])
        counts, estimate = result["estimate"], per * result["rate"]
        values = np.divide(values * estimate, counts, out=values * 0, where=counts > 0)  # the exposure is their ratio
    scene, page = find_scene(start, shown.viewpoint), dated(page, name, columns)
    save(lambda figure: signals.draw_values(figure, scene, label, values, estimate, shown.colouring), page)


def plot_map(texts: Sequence[str], sites: str | None, shown: Shown, options: GeometryOptions, page: Page) -> None:
    """`texts` are the geometry and the result, which are one file if the result has its own places."""
    with (
        open_geometry(page.output, options, *texts) as (start, [source]),
        open_estimates(source, options.reading, start.rows) as columns,
    ):
        name, part = choose_column(columns, shown.column)
        result = _read(start.rows, columns, part, "error", "rate", "rate_error")
    estimate, error, label = result["estimate"], result.get("error"), describe_column(name, columns)
    points = as_geometry(start.content).points
    if texts[0] == texts[1] and (points is None or (points == estimate[:, None]).all(axis=0).any()):
        raise InputError(f"{source} has no places of its own; give its geometry first, as in plot map GEOMETRY RESULT")
    if _shows_rates(result, shown):
        per, label = _rate_unit(name, columns, result["rate"])
        estimate, error = per * result["rate"], per * result["rate_error"] if "rate_error" in result else None
    if error is None:
        log.warning("%s has no standard errors, so only the estimate is drawn; give denoise --errors", source)
    scene, page, dots = find_scene(start, shown.viewpoint), dated(page, name, columns), None
    if sites is not None:
        with open_geometry(page.output, GeometryOptions(), sites) as (measured, _):
            dots = scene.place(as_geometry(measured.content).points)
    save(lambda figure: signals.draw_map(figure, scene, label, estimate, error, dots, shown.colouring), page)


def plot_classes(texts: Sequence[str], shown: Shown, options: GeometryOptions, page: Page) -> None:
    with (
        open_geometry(page.output, options, *texts) as (start, [source]),
        open_columns(source, "estimate", options.reading, start.rows, as_labels=True) as columns,
    ):
        name, part = choose_column(columns, shown.column)
        if columns.classes is None or not len(columns.classes):
            raise InputError(f"{source} has no labels; give a result of classify, or a column of classes")
        result = _read(start.rows, columns, part, "confidence", *labelling.MARKS)
    codes, classes = result["estimate"].astype(int), list(as_texts(columns.classes))
    marks = {mark: result[mark] > 0 for mark in labelling.MARKS if mark in result}
    scene, confidence = find_scene(start, shown.viewpoint), result.get("confidence")
    save(lambda figure: labelling.draw_classes(figure, scene, name, codes, classes, marks, confidence), page)


def _read(rows: Rows, columns: Columns, part: slice, *fields: str) -> dict[str, Any]:
    """One column by the geometry's rows, as `estimate`, and those of its `fields` that the file has."""
    matched, positions = match_rows(rows, columns)
    readers = {"estimate": matched.read, "labelled": matched.labelled, **matched.fields}
    wanted = "estimate", *fields
    return {name: read(part)[positions, 0] for name, read in readers.items() if read and name in wanted}


def _rate_unit(name: str, columns: Columns, rates: Floats) -> tuple[int, str]:
    """Small rates are given per 1,000 or per 100,000, as is usual for births and diseases."""
    mean = np.nansum(rates) / len(rates)
    per = 1 if mean >= 0.05 else 1000 if mean >= 0.002 else 100_000
    counted = describe_column(name, replace(columns, unit=None))
    return per, f"{counted} per {per:,}" if per > 1 else f"{counted} per unit of exposure"


def _shows_rates(result: dict[str, Floats], shown: Shown) -> bool:
    if shown.counts and "rate" not in result:
        raise InputError("--counts has no effect without a result that has rates; leave it out")
    if is_rate := "rate" in result and not shown.counts:
        log.info("Shown: rates per exposure; --counts shows the counts")
    return is_rate
