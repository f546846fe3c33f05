"""`plot validation`, `plot scales` and `plot bands`, which compute what they show."""

import logging
from collections.abc import Sequence

import numpy as np

from tightframe_cli.api.scales import ScalesJob
from tightframe_cli.commands.plot.drawing import (
    MOST_PANELS,
    choose_column,
    dated,
    describe_column,
    find_scene,
    save,
    within,
)
from tightframe_cli.commands.plot.outcomes import Shown
from tightframe_cli.commands.readings import open_readings
from tightframe_cli.commands.validate import validate_files
from tightframe_cli.errors import InputError
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions, SideFiles, ValidationOptions
from tightframe_cli.plots import signals, spectra, validation
from tightframe_cli.plots.style import Page

log = logging.getLogger(__name__)

SUREST = 6  # columns whose spectrum is shown unasked


def plot_validation(
    texts: tuple[str, str | None],
    column: str | None,
    label: str | None,
    options: GeometryOptions,
    asked: EstimatorOptions,
    files: SideFiles,
    plan: ValidationOptions,
    page: Page,
) -> None:
    """The times of a series are shown together. Other columns may be in unlike units, so one is shown."""
    found, columns = validate_files(*texts, options, asked, files, plan, page.output)
    name = ""
    if column is not None or "time" not in found.simple:
        name, part = choose_column(columns, column)
        if not (is_shown := found.columns == part.start).any():
            raise InputError(f"no reading of {name} was hidden and predicted; give --folds, or another --column")
        found = found.only(is_shown)
    label = describe_column(name, columns) if label is None else label
    save(lambda figure: validation.draw_validation(figure, found, label), dated(page, name, columns))


def plot_scales(
    texts: tuple[str, str | None],
    wanted: Sequence[str],
    options: GeometryOptions,
    asked: EstimatorOptions,
    files: SideFiles,
    page: Page,
) -> None:
    if len(wanted) > MOST_PANELS:
        raise InputError(f"--column can be given up to {MOST_PANELS} times")
    with open_readings(page.output, *texts, options, asked, files) as readings:
        numbers = [choose_column(readings.columns, name)[1].start for name in wanted]
        found = ScalesJob.of(readings.builder, readings.values, asked.noise, readings.side.exposure).measure()
    if not wanted and len(found.names) > SUREST:
        log.info("Columns: the %s with the least p, of %s; --column picks others", SUREST, f"{len(found.names):,}")
    numbers = numbers or np.argsort(found.log_p, kind="stable")[:SUREST].tolist()
    save(lambda figure: spectra.draw_spectra(figure, found, numbers), page)


def plot_bands(
    texts: tuple[str, str | None],
    bands: Sequence[int] | None,
    shown: Shown,
    options: GeometryOptions,
    asked: EstimatorOptions,
    files: SideFiles,
    page: Page,
) -> None:
    with open_readings(page.output, *texts, options, asked, files) as readings:
        name, part = choose_column(readings.columns, shown.column)
        job = ScalesJob.of(readings.builder, readings.values, asked.noise, readings.side.exposure)
        by_row = readings.values.positions
        values, parts = readings.values.read(part)[by_row, 0], job.bands(part.start)[:, by_row]
    titled = {}
    for band in within(bands or range(min(len(parts), MOST_PANELS)), 0, len(parts), "--band"):
        length = f"{spectra.rounded(job.spectrometer.lengths[band])} {job.unit or ''}".strip()
        titled[f"Band {band}: {length}" + " and longer" * (band == 0)] = parts[band]
    scene, label = find_scene(readings.builder, shown.viewpoint), describe_column(name, readings.columns)
    page = dated(page, name, readings.columns)
    save(lambda figure: signals.draw_bands(figure, scene, label, values, titled, shown.colouring), page)
